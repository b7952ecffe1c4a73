/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The names of tracepoints, for recordings that do not list their events by name. */
#pragma once

#include "collect/perfdata/events.h"

/* Names the tracepoint with this @id, unless it has a name. */
void tracepoint_name(struct events *events, uint64_t id, const char *name);

/* Takes names from perf's copy of tracefs, as far as @data goes. */
void tracepoints_read(struct events *events, struct cursor data);
