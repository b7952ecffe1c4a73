/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The writing half of protobuf's wire format, as far as pprof needs it. */
#pragma once

#include "util/base.h"

/* All zero is an empty message. A failed allocation is remembered, and checked once. */
struct message {
	uint8_t *bytes;
	size_t size, capacity;
	bool failed;
};

/* Without a field number: an element of a packed list. */
void message_varint(struct message *message, uint64_t value);

void message_number(struct message *message, unsigned int field, uint64_t value);
void message_bytes(struct message *message, unsigned int field, const void *bytes, size_t size);

/* Adds @inner, a message or a packed list, and leaves it empty. */
void message_nest(struct message *message, unsigned int field, struct message *inner);
