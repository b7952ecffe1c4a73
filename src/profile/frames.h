/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The names of the frames in one hist's stacks, each stored once. A packed stack is a string of
 * their numbers, innermost first, which means something only with its table. All zero is empty.
 */
#pragma once

#include "util/buffer.h"
#include "util/hashset.h"
#include "util/text.h"

struct frames {
	struct hashset by_name;
	struct frame_name **by_number; /* NULL where one was swept */
	size_t count, capacity, first_free;
	size_t longest; /* of the names so far */
	struct buffer packed;
};

/*
 * Packs @stack, which is packed by @from or, if that is NULL, has a frame on each line. The result
 * lasts until the next call. NULL if there is no memory.
 */
const struct text *frames_pack(struct frames *frames, const struct frames *from,
			       const struct text *stack);

/* Gives the name of the frame at *@packed, and moves on. NULL after the last. */
const char *frames_next(const struct frames *frames, const char **packed);

/* A sweep frees the names that are in no stack marked since the sweep before. */
void frames_mark(struct frames *frames, const struct text *packed);
void frames_sweep(struct frames *frames);
void frames_clear(struct frames *frames);
