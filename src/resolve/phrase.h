/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Builds a key's text from pieces. It runs for each sample, so there is no printf in it. */
#pragma once

#include "util/base.h"

/* All zero is empty. */
struct phrase {
	char *bytes;
	size_t length, capacity;
	bool failed;
};

void phrase_add_bytes(struct phrase *phrase, const char *bytes, size_t length);
void phrase_add(struct phrase *phrase, const char *text);
void phrase_add_hex(struct phrase *phrase, uint64_t number); /* with its 0x */
void phrase_add_decimal(struct phrase *phrase, uint64_t number);

/* The text, or NAME_UNKNOWN if memory ran out. It lasts until the next piece starts a new one. */
const char *phrase_finish(struct phrase *phrase);

void phrase_release(struct phrase *phrase);
