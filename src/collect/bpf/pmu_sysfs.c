// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/bpf/pmu_sysfs.h"

#include <inttypes.h>
#include <string.h>

#include "util/parse.h"
#include "util/sysfile.h"

#define LINE_BYTES 256
#define USE_TIMER "; --source timer works without it"

bool pmu_has(const struct pmu *pmu, const char *folder, const char *name)
{
	char line[LINE_BYTES];

	return !sysfile_read(line, sizeof(line), "%s/%s/%s/%s", pmu->devices, pmu->name, folder,
			     name);
}

int pmu_read_number(const struct pmu *pmu, const char *file, uint64_t *number)
{
	char line[LINE_BYTES];
	int ret = sysfile_read(line, sizeof(line), "%s/%s/%s", pmu->devices, pmu->name, file);

	return ret ? ret : parse_count(line, number);
}

static int unreadable(const struct pmu *pmu, const char *folder, const char *name, int code,
		      struct error *err)
{
	return fail(err, code, "cannot make sense of %s/%s/%s%s: %s" USE_TIMER, pmu->devices,
		    pmu->name, folder, name, strerror(-code));
}

/* A format reads "config:0-7,32-35": a word of the attr, and a list in the syntax of CPU lists. */
static int parse_format(char *line, struct perf_event_attr *attr, __u64 **word, uint64_t *mask)
{
	const char *name = strsep(&line, ":");
	struct cpu_set bits;

	if (!strcmp(name, "config"))
		*word = &attr->config;
	else if (!strcmp(name, "config1"))
		*word = &attr->config1;
	else if (!strcmp(name, "config2"))
		*word = &attr->config2;
	else
		return -EINVAL;
	if (!line || parse_cpu_set(line, &bits) || !bits.words[0] || bits.words[1])
		return -EINVAL;
	*mask = bits.words[0];
	return 0;
}

int pmu_set_term(const struct pmu *pmu, const char *term, uint64_t value,
		 struct perf_event_attr *attr, struct error *err)
{
	uint64_t mask, spread = 0, rest = value;
	char line[LINE_BYTES];
	__u64 *word;
	int ret;

	ret = sysfile_read(line, sizeof(line), "%s/%s/format/%s", pmu->devices, pmu->name, term);
	if (!ret)
		ret = parse_format(line, attr, &word, &mask);
	if (ret)
		return unreadable(pmu, "format/", term, ret, err);
	for (uint64_t left = mask; left; left &= left - 1, rest >>= 1)
		if (rest & 1)
			spread |= left & -left;
	if (rest)
		return fail(err, -ERANGE, "%s %" PRIu64 " is too large: %s takes at most %llu",
			    term, value, pmu->name, (1ULL << __builtin_popcountll(mask)) - 1);
	*word = (*word & ~mask) | spread;
	return 0;
}

/* An event reads "event=0xcd,umask=0x1,ldlat=3". A term without a value is 1. */
static int set_terms(const struct pmu *pmu, const char *event, struct perf_event_attr *attr,
		     struct error *err)
{
	char line[LINE_BYTES], *rest = line;
	int ret;

	ret = sysfile_read(line, sizeof(line), "%s/%s/events/%s", pmu->devices, pmu->name, event);
	if (ret)
		return unreadable(pmu, "events/", event, ret, err);
	while (rest && !ret) {
		char *text = strsep(&rest, ",");
		const char *term = strsep(&text, "=");
		uint64_t value = 1;

		if (!*term || (text && parse_count(text, &value)))
			return unreadable(pmu, "events/", event, -EINVAL, err);
		ret = pmu_set_term(pmu, term, value, attr, err);
	}
	return ret;
}

int pmu_encode(const struct pmu *pmu, const char *event, struct perf_event_attr *attr,
	       struct error *err)
{
	uint64_t type;
	int ret = pmu_read_number(pmu, "type", &type);

	if (ret)
		return unreadable(pmu, "", "type", ret, err);
	attr->type = (__u32)type;
	return event ? set_terms(pmu, event, attr, err) : 0;
}
