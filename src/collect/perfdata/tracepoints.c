// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/perfdata/tracepoints.h"

#include <stdio.h>
#include <stdlib.h>

#define TRACING_MAGIC "\x17\x08\x44tracing"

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
