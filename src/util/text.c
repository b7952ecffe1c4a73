// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "util/text.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistr.h>
#include <uniwidth.h>

#define LONGEST_SUGGESTED 128
#define LONGEST_FORMATTED 4096

static bool is_harmless(ucs4_t c)
{
	static const struct {
		ucs4_t first, last;
	} harmful[] = {
		{ 0x00, 0x1f },	    { 0x7f, 0x9f },	{ 0x061c, 0x061c }, { 0x200e, 0x200f },
		{ 0x2028, 0x202e }, { 0x2066, 0x2069 }, { 0xfeff, 0xfeff },
	};

	for (size_t i = 0; i < ARRAY_SIZE(harmful) && c >= harmful[i].first; i++)
		if (c <= harmful[i].last)
			return false;
	return true;
}

const struct text *text_escape(const char *raw, enum text_kind kind, char *buf, size_t size)
{
	const uint8_t *at = (const uint8_t *)raw;
	size_t used = 0;

	while (*at) {
		ucs4_t c = *at;
		int length = c < 0x80 ? 1 : u8_strmbtouc(&c, at);
		/* A name that spells an escape must not pass for the byte that it spells. */
		bool mimics = kind == TEXT_NAME && at[0] == '\\' && at[1] == 'x';

		if (length > 0 && is_harmless(c) && !mimics) {
			if (used + length >= size)
				break;
			memcpy(buf + used, at, length);
			used += length;
			at += length;
		} else {
			if (used + 4 >= size)
				break;
			used += sprintf(buf + used, "\\x%02x", *at++);
		}
	}
	buf[used] = '\0';
	return text_cast(buf);
}

char *text_unescape(const struct text *text, char *buf, size_t size)
{
	const char *at = text_chars(text);
	size_t used = 0;

	for (; *at && used + 1 < size; at++) {
		if (at[0] == '\\' && at[1] == 'x' && at[2] && at[3]) {
			buf[used++] = (char)strtoul((char[]){ at[2], at[3], 0 }, NULL, 16);
			at += 3;
		} else {
			buf[used++] = *at;
		}
	}
	buf[used] = '\0';
	return buf;
}

void replace_escapes(char *raw, const char *escape, char byte)
{
	while ((raw = strstr(raw, escape))) {
		const char *rest = raw + strlen(escape);

		*raw++ = byte;
		memmove(raw, rest, strlen(rest) + 1);
	}
}

const struct text *text_format(char *buf, size_t size, const char *format, ...)
{
	char raw[LONGEST_FORMATTED];
	va_list args;

	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);
	return text_escape(raw, TEXT_MESSAGE, buf, size);
}

static size_t copy_lower(const char *name, char lower[LONGEST_SUGGESTED])
{
	size_t size = strnlen(name, LONGEST_SUGGESTED);

	for (size_t i = 0; i < size; i++)
		lower[i] = (char)tolower((unsigned char)name[i]);
	return size;
}

/*
 * Edit distance in which swapping two neighbours, the commonest slip, counts once. Gives @limit
 * as soon as it cannot be less.
 */
static size_t distance(const char *typed, const char *name, size_t limit)
{
	uint8_t rows[3][LONGEST_SUGGESTED + 1] = { 0 };
	char a[LONGEST_SUGGESTED], b[LONGEST_SUGGESTED];
	size_t a_size = copy_lower(typed, a), b_size = copy_lower(name, b);

	if (MAX(a_size, b_size) - MIN(a_size, b_size) >= limit)
		return limit;
	for (size_t j = 0; j <= b_size; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_size; i++) {
		uint8_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *older = rows[(i + 1) % 3];
		size_t least = i;

		row[0] = i;
		for (size_t j = 1; j <= b_size; j++) {
			size_t best = above[j - 1] + (a[i - 1] != b[j - 1]);

			best = MIN(best, MIN(above[j], row[j - 1]) + 1U);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, older[j - 2] + 1U);
			row[j] = best;
			least = MIN(least, best);
		}
		if (least >= limit)
			return limit;
	}
	return rows[a_size % 3][b_size];
}

void suggestion_offer(struct suggestion *suggestion, const char *name)
{
	size_t d = distance(suggestion->typed, name,
			    suggestion->best ? suggestion->distance : SIZE_MAX);

	if (!suggestion->best || d < suggestion->distance) {
		suggestion->best = name;
		suggestion->distance = d;
	}
}

unsigned int display_advance(const char **text, unsigned int width)
{
	const uint8_t *at = (const uint8_t *)*text;
	unsigned int used = 0;

	while (*at) {
		ucs4_t c = *at;
		int length = c < 0x80 ? 1 : u8_strmbtouc(&c, at);
		int more = c < 0x80 ? 1 : uc_width(c, "UTF-8");

		if (used + MAX(more, 0) > width)
			break;
		used += MAX(more, 0);
		at += MAX(length, 1);
	}
	*text = (const char *)at;
	return used;
}

unsigned int display_width(const struct text *text)
{
	return display_advance(&(const char *){ text_chars(text) }, UINT_MAX);
}

bool word_in(const char *list, const char *word)
{
	for (size_t length; *list; list += length + !!list[length]) {
		length = strcspn(list, ",");
		if (!strncasecmp(list, word, length) && !word[length])
			return true;
	}
	return false;
}

bool path_ends_in(const char *path, const char *tail)
{
	const char *at = path + strlen(path) - MIN(strlen(tail), strlen(path));

	return !strcmp(at, tail) && (at == path || at[-1] == '/');
}

const char *path_distinct_tail(const char *path, const char *other)
{
	const char *tail = basename(path);

	while (tail > path && path_ends_in(other, tail))
		for (tail--; tail > path && tail[-1] != '/';)
			tail--;
	return tail;
}
