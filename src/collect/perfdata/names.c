// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/perfdata/names.h"

#include <stdio.h>
#include <stdlib.h>

#define TRACING_MAGIC "\x17\x08\x44tracing"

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

void tracepoint_name(struct events *events, uint64_t id, const char *name)
{
	struct recorded_event *event =
		hashset_find(&events->tracepoints, hash_number(id), NULL, NULL);

	for (; event && !event->tracepoint_named; event = event->same_tracepoint) {
		event->tracepoint_named = true;
		if (!event->name[0])
			snprintf(event->name, sizeof(event->name), "%s", name);
	}
}

static const char *take_string(struct cursor *data)
{
	return cursor_take(data, strnlen(data->at, data->left) + 1, 1) ?: "";
}

/* Each is a tracepoint's `format` file, which starts with its name and its id. */
static void read_formats(struct events *events, const char *system, struct cursor *data)
{
	for (uint32_t count = cursor_u32(data); count && !data->overrun; count--) {
		char head[2 * MAX_EVENT_NAME], own[MAX_EVENT_NAME], id[21],
			name[2 * MAX_EVENT_NAME];

		cursor_text(data, cursor_u64(data), head, sizeof(head));
		if (sscanf(head, "name: %255s ID: %20[0-9]", own, id) != 2)
			continue;
		snprintf(name, sizeof(name), "%.255s:%s", system, own);
		tracepoint_name(events, strtoull(id, NULL, 10), name);
	}
}

void tracepoints_read(struct events *events, struct cursor data)
{
	if (strncmp(take_string(&data), TRACING_MAGIC, strlen(TRACING_MAGIC)))
		return;
	cursor_take(&data, 6, 1); /* byte order, size of a long, size of a page */
	for (int i = 0; i < 2; i++) {
		take_string(&data); /* header_page, then header_event */
		cursor_take(&data, cursor_u64(&data), 1);
	}
	read_formats(events, "ftrace", &data);
	for (uint32_t count = cursor_u32(&data); count && !data.overrun; count--)
		read_formats(events, take_string(&data), &data);
}
