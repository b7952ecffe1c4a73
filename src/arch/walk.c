// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "arch/walk.h"

#include <string.h>

void walk_start(struct walk *walk, struct code_reader *reader, uint64_t start, uint64_t end)
{
	walk->reader = reader;
	walk->end = end;
	walk->bytes = (struct bytes){ walk->buffer, 0, start };
}

bool walk_refill(struct walk *walk)
{
	struct code_reader *reader = walk->reader;
	struct bytes *bytes = &walk->bytes;
	uint64_t from = bytes->address + bytes->size;
	size_t wanted = MIN(walk->end - from, sizeof(walk->buffer) - bytes->size);
	ssize_t got;

	if (!wanted)
		return bytes->size;
	if (wanted > reader->allowance)
		return false;
	reader->allowance -= wanted;
	bytes->at = memmove(walk->buffer, bytes->at, bytes->size);
	got = reader->source.read(reader->source.ctx, from, walk->buffer + bytes->size, wanted);
	if (got <= 0)
		return false;
	bytes->size += got;
	/* After a short read, an instruction that was cut must not pass for an invalid one. */
	return bytes->size >= MAX_INSTRUCTION_BYTES || (size_t)got == wanted;
}
