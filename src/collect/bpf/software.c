// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The plans for the two sources that every kernel has. */
#include <string.h>

#include "collect/bpf/plan.h"

/* The kernel silently lengthens a shorter period, and would still report the short one. */
#define SHORTEST_TIMER_NS 10000
#define LONGEST_PERIOD (1ULL << 40)

static struct stream *add_stream(struct plan *plan, const char *event, enum stream_kind kind,
				 uint64_t config, uint64_t period)
{
	struct stream *stream = &plan->streams[plan->count++];

	*stream = (struct stream){
		.event = event,
		.pmu = "software",
		.kind = kind,
		.attr = { .size = sizeof(stream->attr),
			  .type = PERF_TYPE_SOFTWARE,
			  .config = config,
			  .sample_period = period,
			  .disabled = 1 },
		.min_period = 1,
		.max_period = LONGEST_PERIOD,
		.period_step = 1,
	};
	return stream;
}

int plan_timer(const struct plan_request *request, struct plan *plan, struct error *err)
{
	uint64_t period = request->period ?: NS_PER_SECOND / request->freq;

	if (period < SHORTEST_TIMER_NS)
		return fail_usage(err,
				  "the timer's --period is in nanoseconds, and at least %d\n"
				  "Give a longer one, or use --freq.",
				  SHORTEST_TIMER_NS);
	plan->count = 0;
	add_stream(plan, "cpu-clock", STREAM_TIMER, PERF_COUNT_SW_CPU_CLOCK, period)->min_period =
		SHORTEST_TIMER_NS;
	return 0;
}

int plan_faults(const struct plan_request *request, struct plan *plan, struct error *err)
{
	/* These two fire after a fault was handled; page-faults also fires for bad addresses. */
	static const uint64_t configs[] = { PERF_COUNT_SW_PAGE_FAULTS_MIN,
					    PERF_COUNT_SW_PAGE_FAULTS_MAJ };

	plan->count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(configs); i++) {
		struct stream *stream = add_stream(plan, "page-faults", STREAM_FAULTS, configs[i],
						   request->period ?: 1);

		/* Never PERF_SAMPLE_PERIOD, which turns every fault into a sample. */
		stream->attr.sample_type = PERF_SAMPLE_ADDR;
		if (request->needs & NEED_PAGE_SIZE)
			stream->attr.sample_type |= PERF_SAMPLE_DATA_PAGE_SIZE;
	}
	return 0;
}
