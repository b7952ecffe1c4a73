// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "format/protobuf.h"

#include <stdlib.h>
#include <string.h>

#include "util/array.h"

enum wire_type { WIRE_VARINT = 0, WIRE_BYTES = 2 };

static void append(struct message *message, const void *bytes, size_t size)
{
	if (!size)
		return;
	if (array_reserve(&message->bytes, &message->capacity, message->size + size, 1)) {
		message->failed = true;
		return;
	}
	memcpy(message->bytes + message->size, bytes, size);
	message->size += size;
}

void message_varint(struct message *message, uint64_t value)
{
	uint8_t bytes[10];
	size_t size = 0;

	for (; value >= 0x80; value >>= 7)
		bytes[size++] = (uint8_t)value | 0x80;
	bytes[size++] = (uint8_t)value;
	append(message, bytes, size);
}

void message_number(struct message *message, unsigned int field, uint64_t value)
{
	message_varint(message, field << 3 | WIRE_VARINT);
	message_varint(message, value);
}

void message_bytes(struct message *message, unsigned int field, const void *bytes, size_t size)
{
	message_varint(message, field << 3 | WIRE_BYTES);
	message_varint(message, size);
	append(message, bytes, size);
}

void message_nest(struct message *message, unsigned int field, struct message *inner)
{
	message_bytes(message, field, inner->bytes, inner->size);
	message->failed |= inner->failed;
	free(inner->bytes);
	*inner = (struct message){ 0 };
}
