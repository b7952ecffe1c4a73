/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What is known of the contents of the registers and the stack frame at one instruction. */
#pragma once

#include "arch/step.h"
#include "symbolize/position.h"

#define MAX_SLOTS 24

enum content_kind {
	CONTENT_NUMBER,	  /* or anything else that we know nothing about */
	CONTENT_FRAME,	  /* counted from the canonical frame address */
	CONTENT_ADDRESS,  /* counted from .anchor, where no variable is known */
	CONTENT_POINTER,  /* counted from an object of .type */
	CONTENT_INSIDE,	  /* likewise, in a variable; with an index, a neighbour may be meant */
	CONTENT_VARIABLE, /* likewise, and it is certainly that variable */
};

/* .offset plus some multiple of .stride. A constant has stride 0, and the unknown has stride 1. */
struct content {
	const struct type *type;
	int32_t offset;
	uint32_t stride;
	int32_t anchor;	      /* if not 0, how far from the function .offset counts from */
	uint32_t origin : 28; /* if not 0, numbers of one origin take the same multiple */
	enum content_kind kind : 4;
};

#define CONTENT_UNKNOWN ((struct content){ .stride = 1 })

struct contents {
	struct content regs[GENERAL_REGISTERS];
	struct frame_slot {
		struct content content;
		int32_t offset; /* in the frame */
	} slots[MAX_SLOTS];
	unsigned int slot_count;
};

struct content content_constant(int64_t number);

/* @a + @b * @scale */
struct content content_add(struct content a, struct content b, int32_t scale);

/* What holds for both. */
struct content content_join(struct content a, struct content b);

/* Where a pointer points. False for any other content. */
bool content_position(struct content content, struct type_position *position);

/* Makes @into hold for @from too. Returns whether that changed it. */
bool contents_join(struct contents *into, const struct contents *from, uint8_t stack_pointer);

/* The word at @offset in the frame; unknown unless it was stored. */
struct content contents_load(const struct contents *contents, int32_t offset);
void contents_store(struct contents *contents, int32_t offset, struct content content);

/* Forgets the words of the frame that start from @start and before @end. */
void contents_forget(struct contents *contents, int64_t start, int64_t end);

/* @reg turns out to hold @pointer, which tells about each of its copies too. */
void contents_learn(struct contents *contents, uint8_t reg, struct content pointer);
