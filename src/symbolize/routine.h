/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One function's instructions, each with what DWARF says of it. */
#pragma once

#include "symbolize/debuginfo.h"
#include "symbolize/locations.h"

struct step_info {
	const struct sighting **sightings; /* that hold before it runs */
	uint32_t sighting_count;
	uint32_t jump;	    /* the step that it may jump to, or NO_STEP */
	struct type result; /* a call returns a pointer to this, unless .die.addr is NULL */
	bool is_target;	    /* of some jump */
	bool ends;	    /* the next step does not follow it */
};

#define NO_STEP UINT32_MAX

/* All zero is empty. */
struct routine {
	struct steps steps;	 /* by address */
	struct step_info *infos; /* for each of them */
	uint32_t entry;
	struct locations locations;
	const struct sighting **links;
};

/* Reads the function of @scopes. -E2BIG past the limits. Release @routine after a failure too. */
int routine_read(struct debuginfo *info, struct code *code, struct scopes *scopes,
		 struct routine *routine);
void routine_release(struct routine *routine);
