// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "resolve/code/lengths.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#define SLOT_BITS 13
#define SLOT_COUNT (1U << SLOT_BITS)
#define WORTH_A_MEMO 4096
#define MAX_HEAD 6
#define LENGTH_MASK 0xffU

/* A slot is the head's bytes, then a byte for their count, then one for the length. */
static uint64_t tag_of(uint64_t word, unsigned int head)
{
	return (word & ((1ULL << (8 * head)) - 1)) << 16 | head << 8;
}

static uint64_t *slot_of(const struct lengths *lengths, uint64_t tag)
{
	return &lengths->slots[(tag * 0x9e3779b97f4a7c15ULL) >> (64 - SLOT_BITS)];
}

static unsigned int recall(const struct lengths *lengths, uint64_t word, unsigned int head)
{
	uint64_t tag = tag_of(word, head), rest = *slot_of(lengths, tag) ^ tag;

	return rest & -(uint64_t)(rest <= LENGTH_MASK);
}

unsigned int lengths_get(struct lengths *lengths, const struct isa *isa, const struct bytes *bytes)
{
	unsigned int length, head;
	uint64_t word;

	if (!lengths->slots && ++lengths->decoded % WORTH_A_MEMO == 0)
		lengths->slots = calloc(SLOT_COUNT, sizeof(*lengths->slots));
	if (!lengths->slots || bytes->size < sizeof(word))
		return isa->length(isa, *bytes, &head);
	memcpy(&word, bytes->at, sizeof(word));
	word = le64toh(word);
	/* No head starts another, so at most one matches. Trying all beats a mispredicted branch.
	 */
	length = recall(lengths, word, 1) | recall(lengths, word, 2) | recall(lengths, word, 3) |
		 recall(lengths, word, 4);
	for (head = 5; !length && head <= MAX_HEAD; head++)
		length = recall(lengths, word, head);
	if (length)
		return length <= bytes->size ? length : 0;
	length = isa->length(isa, *bytes, &head);
	if (length && head <= MAX_HEAD)
		*slot_of(lengths, tag_of(word, head)) = tag_of(word, head) | length;
	return length;
}

size_t lengths_memory(const struct lengths *lengths)
{
	return lengths->slots ? SLOT_COUNT * sizeof(*lengths->slots) : 0;
}

void lengths_release(struct lengths *lengths)
{
	free(lengths->slots);
}
