/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads an object's code in order, a buffer at a time, and keeps one bit for each byte. */
#pragma once

#include "arch/isa.h"

/* One object's code, and how much more of it we are willing to decode. */
struct code_reader {
	struct code_source source;
	const struct isa *isa;
	uint64_t allowance; /* bytes */
};

struct walk {
	struct code_reader *reader;
	uint64_t end;	    /* no byte is read from here on */
	struct bytes bytes; /* what is buffered, from the current instruction on */
	uint8_t buffer[8192];
};

void walk_start(struct walk *walk, struct code_reader *reader, uint64_t start, uint64_t end);
bool walk_refill(struct walk *walk);

/* Buffers the current instruction. False at the end, or if no more can or may be read. */
static inline bool walk_ready(struct walk *walk)
{
	return walk->bytes.size >= MAX_INSTRUCTION_BYTES || walk_refill(walk);
}

static inline void walk_advance(struct walk *walk, unsigned int length)
{
	walk->bytes.at += length;
	walk->bytes.size -= length;
	walk->bytes.address += length;
}

static inline void bit_set(uint8_t *bits, uint64_t number)
{
	bits[number / 8] |= BIT(number % 8);
}

static inline bool bit_test(const uint8_t *bits, uint64_t number)
{
	return bits[number / 8] & BIT(number % 8);
}
