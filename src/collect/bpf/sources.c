// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/bpf/sources.h"

#include <string.h>
#include <strings.h>

#include "collect/bpf/options.h"

static const struct source_desc sources[] = {
	[SOURCE_AUTO] = { "auto" },
	[SOURCE_PMU] = { "pmu", plan_pmu, PMU_GROUPS, IP_AS_IS, true },
	[SOURCE_TIMER] = { "timer", plan_timer, GROUP_BIT(GROUP_OP), IP_AFTER, false },
	[SOURCE_FAULTS] = { "faults", plan_faults, GROUP_BIT(GROUP_OP), IP_FAULT, false },
};

const char *source_name(enum source_kind kind)
{
	return kind < ARRAY_SIZE(sources) ? sources[kind].name : NULL;
}

int sources_parse(const char *list)
{
	int chosen = 0;

	for (size_t length; *(list += strspn(list, ", ")); list += length) {
		size_t i = 0;

		length = strcspn(list, ", ");
		while (strncasecmp(list, sources[i].name, length) || sources[i].name[length])
			if (++i == ARRAY_SIZE(sources))
				return -EINVAL;
		chosen |= BIT(i);
	}
	return chosen ?: -EINVAL;
}

int sources_plan(unsigned int chosen, const struct plan_request *request, struct plan *plan,
		 const struct source_desc *of_streams[MAX_STREAMS], struct error *err)
{
	struct plan part;

	plan->count = 0;
	if (request->period && __builtin_popcount(chosen) > 1)
		return fail_usage(
			err, "--period has another unit for each source; with several, use --freq");
	for (; chosen; chosen &= chosen - 1) {
		const struct source_desc *source = &sources[__builtin_ctz(chosen)];
		int ret = source->plan(request, &part, err);

		if (ret)
			return ret;
		if (plan->count + part.count > MAX_STREAMS)
			return fail_usage(err,
					  "these sources have more than %d events; leave one out",
					  MAX_STREAMS);
		for (size_t i = 0; i < part.count; i++) {
			of_streams[plan->count] = source;
			plan->streams[plan->count++] = part.streams[i];
		}
	}
	return 0;
}
