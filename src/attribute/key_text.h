/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Builds a key's text in a buffer, from other text, literals and numbers. */
#pragma once

#include "model/key.h"
#include "util/buffer.h"

static inline void key_text_add(struct buffer *buffer, const struct text *text)
{
	buffer_add_string(buffer, text_chars(text));
}

/* The text, or NAME_UNKNOWN if memory ran out. It lasts until the next piece starts a new one. */
static inline const struct text *key_text_finish(struct buffer *buffer)
{
	bool whole = !buffer->failed && buffer->bytes;

	buffer_clear(buffer);
	return whole ? text_cast(buffer->bytes) : TEXT(NAME_UNKNOWN);
}
