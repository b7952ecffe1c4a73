// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "profile/frames.h"

#include "util/array.h"

#define MAX_PACKED_BYTES 5 /* of one frame */

struct frame_name {
	uint32_t number, length;
	bool marked;
	char text[];
};

static bool name_matches(const void *item, const void *key)
{
	const struct frame_name *name = item;

	return slice_equals(key, name->text, name->length);
}

static struct frame_name *get_name(struct frames *frames, const char *line, size_t length)
{
	uint64_t hash = hash_bytes(line, length, 0);
	struct frame_name *name =
		hashset_find(&frames->by_name, hash, name_matches, &(struct slice){ line, length });

	if (name ||
	    array_reserve(&frames->by_number, &frames->capacity, frames->count + 1, sizeof(void *)))
		return name;
	name = hashset_adopt(&frames->by_name, hash, calloc(1, sizeof(*name) + length + 1), free);
	if (!name)
		return NULL;
	while (frames->first_free < frames->count && frames->by_number[frames->first_free])
		frames->first_free++;
	name->number = frames->first_free;
	name->length = length;
	memcpy(name->text, line, length);
	frames->longest = MAX(frames->longest, length);
	frames->count = MAX(frames->count, name->number + 1);
	return frames->by_number[name->number] = name;
}

const struct text *frames_pack(struct frames *frames, const struct frames *from,
			       const struct text *stack)
{
	buffer_clear(&frames->packed);
	for (const char *left = text_chars(stack); *left;) {
		const char *line = from ? frames_next(from, &left) : left;
		size_t length = strchrnul(line, '\n') - line;
		const struct frame_name *name = get_name(frames, line, length);
		uint8_t *at = (uint8_t *)buffer_reserve(&frames->packed, MAX_PACKED_BYTES);

		if (!name || !at)
			return NULL;
		if (!from)
			left += length + (left[length] == '\n');
		/* Seven bits a byte, counted from 1 so that no byte is a NUL. */
		for (size_t bits = name->number + 1; bits; bits >>= 7)
			*at++ = bits | (bits > 0x7f ? 0x80 : 0);
		*at = '\0';
		frames->packed.size = (char *)at - frames->packed.bytes;
	}
	return text_cast(frames->packed.size ? frames->packed.bytes : "");
}

static struct frame_name *next_name(const struct frames *frames, const char **packed)
{
	size_t bits = 0;

	for (unsigned int shift = 0, byte = 0x80; byte & 0x80; shift += 7) {
		byte = (uint8_t) * (*packed)++;
		bits |= (size_t)(byte & 0x7f) << shift;
	}
	return frames->by_number[bits - 1];
}

const char *frames_next(const struct frames *frames, const char **packed)
{
	return **packed ? next_name(frames, packed)->text : NULL;
}

void frames_mark(struct frames *frames, const struct text *packed)
{
	for (const char *left = text_chars(packed); *left;)
		next_name(frames, &left)->marked = true;
}

static bool keep_marked(void *item, void *frames)
{
	struct frame_name *name = item;

	if (name->marked) {
		name->marked = false;
		return true;
	}
	((struct frames *)frames)->by_number[name->number] = NULL;
	free(name);
	return false;
}

void frames_sweep(struct frames *frames)
{
	hashset_filter(&frames->by_name, keep_marked, frames);
	frames->first_free = 0;
}

void frames_clear(struct frames *frames)
{
	hashset_clear(&frames->by_name, free);
	free(frames->by_number);
	buffer_release(&frames->packed);
	*frames = (struct frames){ 0 };
}
