/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Names for events that a recording leaves unnamed, spelt as perf would print them. */
#pragma once

#include "collect/perfdata/events.h"

/* From its type and config alone. */
void attr_name(const struct perf_event_attr *attr, char *buf, size_t size);

/* Names the tracepoint with this @id, unless it has a name. */
void tracepoint_name(struct events *events, uint64_t id, const char *name);

/* Takes names from perf's copy of tracefs, as far as @data goes. */
void tracepoints_read(struct events *events, struct cursor data);
