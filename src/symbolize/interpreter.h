/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What one instruction touches, and what it does to the known contents of registers and frame. */
#pragma once

#include "symbolize/contents.h"
#include "symbolize/routine.h"
#include "util/hashset.h"

/* Position-independent files start at 0, and others at least here. */
#define LOWEST_FIXED_ADDRESS 0x10000

struct typed_access {
	uint64_t address; /* of the instruction */
	struct type type;
	uint64_t offset; /* with every array index set to 0 */
};

/* For the steps of one function. */
struct interpreter {
	struct debuginfo *info;
	const struct routine *routine;
	const struct calling_convention *convention;
	bool fixed; /* a plain number may be an address */
	bool failed;
	struct hashset types;	 /* those that no sighting holds, which free() frees */
	struct contents at_call; /* the frame, as an exception finds it */
};

/*
 * Moves @now past step @at. If its access is certain, adds a struct typed_access to @accesses,
 * which may be NULL.
 */
void interpret_step(struct interpreter *interp, struct contents *now, uint32_t at,
		    struct buffer *accesses);
