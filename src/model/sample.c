// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/sample.h"

#include <string.h>

void event_set_source(struct event *event, const char *name)
{
	static const char *const names[SOURCE_KINDS] = {
		[SOURCE_PMU] = "pmu",
		[SOURCE_TIMER] = "timer",
		[SOURCE_FAULTS] = "faults",
		[SOURCE_FILE] = "file",
	};

	text_set(event->source, name, TEXT_MESSAGE);
	event->source_kind = SOURCE_OTHER;
	for (int kind = SOURCE_OTHER + 1; kind < SOURCE_KINDS; kind++)
		if (!strcmp(name, names[kind]))
			event->source_kind = kind;
}

bool event_is_spe(const struct event *event)
{
	return !strncmp(event->pmu.escaped, SPE_PMU, strlen(SPE_PMU));
}
