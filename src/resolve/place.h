/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A sample with names in place of numbers: what the resolver hands to a hist. */
#pragma once

#include "collect/sink.h"
#include "model/key.h"

#define CACHELINE_BYTES 64

struct place {
	const struct sample *sample; /* for its counts, thread, CPU, address and time slots */
	union value keys[KEY_COUNT]; /* those that were asked for; text lasts until the next call */
	struct access access;	     /* the sample's, completed by decoding */
	bool unnamed;		     /* a function name was asked for and not found */
};
