/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What DWARF says of one function: where objects are at which instructions, and what calls return.
 */
#pragma once

#include "arch/step.h"
#include "symbolize/members.h"
#include "symbolize/scopes.h"
#include "util/buffer.h"

#define REGISTER_CFA 0xfd /* the canonical frame address */

/* From .start to .end, an object of .type lies at .at. */
struct sighting {
	uint64_t start, end;
	struct type type;
	struct linear at;
	bool in_frame; /* it counts from the frame's base, which is not valid in the prologue */
};

struct call_site {
	uint64_t return_address;
	Dwarf_Die callee;
};

/* All zero is empty. Either buffer may have .failed. */
struct locations {
	struct buffer sightings, calls;
};

/* Reads the function of @scopes. -E2BIG if that has too much, or -ENOMEM. */
int locations_read(struct scopes *scopes, unsigned int pointer_size, struct locations *locations);
void locations_release(struct locations *locations);
