// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/gzip_members.h"

#include <endian.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

struct gzip_member {
	struct task task;
	uint64_t offset;
	struct buffer packed, text;
	size_t text_size; /* as its trailer says */
	bool whole;
};

struct members {
	struct workers *workers;
	size_t depth, first, count; /* of .ring */
	size_t bytes;		    /* of their texts */
	struct buffer taken;
	struct gzip_member ring[MAX_TASKS_AHEAD];
};

int members_new(struct workers *workers, struct members **out)
{
	*out = calloc(1, sizeof(**out));
	if (!*out)
		return -ENOMEM;
	(*out)->workers = workers;
	(*out)->depth = workers_depth(workers);
	return 0;
}

void members_free(struct members *members)
{
	if (!members)
		return;
	for (size_t i = 0; i < members->depth; i++) {
		workers_await(members->workers, &members->ring[i].task);
		buffer_release(&members->ring[i].packed);
		buffer_release(&members->ring[i].text);
	}
	buffer_release(&members->taken);
	free(members);
}

bool members_have_room(const struct members *members)
{
	return members->count < members->depth && members->bytes < MAX_BYTES_AHEAD;
}

static void unpack_member(struct task *task)
{
	struct gzip_member *member = (struct gzip_member *)task;
	struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
	char *text = buffer_reserve(&member->text, member->text_size);

	member->whole = state && text &&
			!libdeflate_gzip_decompress_ex(state, member->packed.bytes,
						       member->packed.size, text, member->text_size,
						       &member->packed.size, &member->text.size);
	libdeflate_free_decompressor(state);
}

void members_add(struct members *members, uint64_t offset, const char *bytes, size_t size)
{
	struct gzip_member *member =
		&members->ring[(members->first + members->count) % members->depth];
	uint32_t trailer = UINT32_MAX;

	if (size >= sizeof(trailer))
		memcpy(&trailer, bytes + size - sizeof(trailer), sizeof(trailer));
	if (le32toh(trailer) > MAX_BYTES_AHEAD || buffer_add(&member->packed, bytes, size))
		return;
	member->task.run = unpack_member;
	member->offset = offset;
	member->text_size = le32toh(trailer);
	members->bytes += member->text_size;
	members->count++;
	workers_submit(members->workers, &member->task);
}

static void recycle(struct buffer *buffer)
{
	(buffer->capacity > MAX_BYTES_IDLE ? buffer_release : buffer_clear)(buffer);
}

const struct buffer *members_take(struct members *members, uint64_t offset, size_t *size)
{
	while (members->count && members->ring[members->first].offset <= offset) {
		struct gzip_member *member = &members->ring[members->first];
		struct buffer spare = members->taken;

		workers_await(members->workers, &member->task);
		members->first = (members->first + 1) % members->depth;
		members->count--;
		members->bytes -= member->text_size;
		members->taken = member->text;
		member->text = spare;
		*size = member->packed.size;
		recycle(&member->packed);
		recycle(&member->text);
		if (member->offset == offset && member->whole)
			return &members->taken;
	}
	return NULL;
}
