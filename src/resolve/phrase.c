// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "resolve/phrase.h"

#include <stdlib.h>
#include <string.h>

#include "model/key.h"
#include "util/array.h"

void phrase_add_bytes(struct phrase *phrase, const char *bytes, size_t length)
{
	size_t needed = phrase->length + length + 1;

	if (needed > phrase->capacity &&
	    array_reserve(&phrase->bytes, &phrase->capacity, needed, 1)) {
		phrase->failed = true;
		return;
	}
	memcpy(phrase->bytes + phrase->length, bytes, length);
	phrase->length += length;
}

void phrase_add(struct phrase *phrase, const char *text)
{
	phrase_add_bytes(phrase, text, strlen(text));
}

void phrase_add_hex(struct phrase *phrase, uint64_t number)
{
	char digits[sizeof("0x") + 16], *end = digits + sizeof(digits), *at = end;

	do
		*--at = "0123456789abcdef"[number % 16];
	while (number /= 16);
	*--at = 'x';
	*--at = '0';
	phrase_add_bytes(phrase, at, end - at);
}

void phrase_add_decimal(struct phrase *phrase, uint64_t number)
{
	char digits[20], *end = digits + sizeof(digits), *at = end;

	do
		*--at = (char)('0' + number % 10);
	while (number /= 10);
	phrase_add_bytes(phrase, at, end - at);
}

const char *phrase_finish(struct phrase *phrase)
{
	bool whole = !phrase->failed && phrase->bytes;

	if (whole)
		phrase->bytes[phrase->length] = '\0';
	phrase->length = 0;
	phrase->failed = false;
	return whole ? phrase->bytes : NAME_UNKNOWN;
}

void phrase_release(struct phrase *phrase)
{
	free(phrase->bytes);
	*phrase = (struct phrase){ 0 };
}
