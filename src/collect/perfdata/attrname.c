// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/perfdata/attrname.h"

#include <stdio.h>

static const char *const hardware_names[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software_names[] = {
	"cpu-clock",	"task-clock",	"page-faults",	    "context-switches", "cpu-migrations",
	"minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
};

static const char *const cache_names[] = {
	"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node",
};

/* By operation, then for accesses and for misses. */
static const char *const cache_results[][2] = {
	{ "loads", "load-misses" },
	{ "stores", "store-misses" },
	{ "prefetches", "prefetch-misses" },
};

/* Other types and configs are spelt out in numbers, so that two events never share a name. */
static void base_name(const struct perf_event_attr *attr, char *buf, size_t size)
{
	unsigned long long config = attr->config;
	unsigned int cache = config & 0xff, operation = (config >> 8) & 0xff;
	unsigned int generic = config & PERF_HW_EVENT_MASK, pmu = config >> PERF_PMU_TYPE_SHIFT;

	if (attr->type == PERF_TYPE_HARDWARE && config < ARRAY_SIZE(hardware_names))
		snprintf(buf, size, "%s", hardware_names[config]);
	else if (attr->type == PERF_TYPE_HARDWARE && generic < ARRAY_SIZE(hardware_names))
		snprintf(buf, size, "pmu%u/%s/", pmu, hardware_names[generic]);
	else if (attr->type == PERF_TYPE_SOFTWARE && config < ARRAY_SIZE(software_names))
		snprintf(buf, size, "%s", software_names[config]);
	else if (attr->type == PERF_TYPE_HW_CACHE && cache < ARRAY_SIZE(cache_names) &&
		 operation < ARRAY_SIZE(cache_results) && config >> 16 <= 1)
		snprintf(buf, size, "%s-%s", cache_names[cache],
			 cache_results[operation][config >> 16]);
	else if (attr->type == PERF_TYPE_RAW)
		snprintf(buf, size, "raw %#llx", config);
	else if (attr->type == PERF_TYPE_TRACEPOINT)
		snprintf(buf, size, "tracepoint %llu", config);
	else if (attr->type == PERF_TYPE_BREAKPOINT)
		snprintf(buf, size, "mem:%#llx", (unsigned long long)attr->bp_addr);
	else
		snprintf(buf, size, "pmu%u/config=%#llx/", attr->type, config);
}

void attr_name(const struct perf_event_attr *attr, char *buf, size_t size)
{
	bool some_levels = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	bool some_sides = attr->exclude_host || attr->exclude_guest;
	const struct {
		char letter;
		bool shown;
	} modifiers[] = {
		{ 'k', some_levels && !attr->exclude_kernel },
		{ 'u', some_levels && !attr->exclude_user },
		{ 'h', some_levels && !attr->exclude_hv },
		{ 'p', attr->precise_ip > 0 },
		{ 'p', attr->precise_ip > 1 },
		{ 'p', attr->precise_ip > 2 },
		{ 'H', some_sides && !attr->exclude_host },
		{ 'G', some_sides && !attr->exclude_guest },
	};
	char base[64], letters[ARRAY_SIZE(modifiers) + 1] = "";
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(modifiers); i++)
		if (modifiers[i].shown)
			letters[count++] = modifiers[i].letter;
	base_name(attr, base, sizeof(base));
	snprintf(buf, size, "%s%s%s", base, count ? ":" : "", letters);
}
