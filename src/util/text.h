/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Untrusted bytes as harmless text, its width, and help with misspelt names. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "util/base.h"

/*
 * Neither type is ever defined. A pointer to one is a string's address, which printf() and the
 * functions for strings refuse at compile time.
 */
struct text; /* escaped: printable UTF-8. Names reach an output only as this */
struct raw;  /* as a file, a process or the kernel gave it */

/* A part of a string, which no NUL ends. */
struct slice {
	const char *chars;
	size_t length;
};

enum text_kind {
	TEXT_NAME,    /* two different names never give the same text */
	TEXT_MESSAGE, /* backslashes are left alone, so escaping twice changes nothing */
};

/*
 * Copies @raw to @buf as printable UTF-8. Bytes that are invalid, or that encode a control or
 * direction-changing character, become \xNN. Text that does not fit is cut between characters.
 */
const struct text *text_escape(const char *raw, enum text_kind kind, char *buf, size_t size);

/* The raw bytes of a whole TEXT_NAME, cut if they do not fit. Returns @buf. */
char *text_unescape(const struct text *text, char *buf, size_t size);

/* Turns each @escape in @raw, which another program has written, into @byte. */
void replace_escapes(char *raw, const char *escape, char byte);

/* snprintf(), escaped as a message. @buf may be among the arguments. */
const struct text *text_format(char *buf, size_t size, const char *format, ...) PRINTF(3, 4);

/* For what is copied or joined from text. `make lint` lists the files that may use it. */
#define text_cast(chars) ((const struct text *)(const char *){ chars })
#define TEXT(literal) ((const struct text *)("" literal))

/* Text that lives inside a struct. Only text_set() writes to it. */
#define TEXT_ARRAY(size)            \
	struct {                    \
		char escaped[size]; \
	}
#define text_set(array, raw, kind) text_escape(raw, kind, (array).escaped, sizeof((array).escaped))
#define text_in(array) text_cast((array).escaped)

static inline const char *text_chars(const struct text *text)
{
	return (const char *)text;
}

static inline int text_compare(const struct text *a, const struct text *b)
{
	return strcmp(text_chars(a), text_chars(b));
}

/* A copy for text_free(), or NULL. */
static inline const struct text *text_dup(const struct text *text)
{
	return text_cast(strdup(text_chars(text)));
}

static inline void text_free(const struct text *text)
{
	free((void *)text);
}

static inline bool slice_equals(const struct slice *slice, const char *chars, size_t length)
{
	return slice->length == length && !memcmp(slice->chars, chars, length);
}

static inline const struct raw *raw_of(const char *bytes)
{
	return (const struct raw *)bytes;
}

/* To compare it, open it or escape it. `make lint` keeps this out of the folders that print. */
static inline const char *raw_bytes(const struct raw *raw)
{
	return (const char *)raw;
}

/* Finds the nearest of several names: set .typed, offer each name, read .best (NULL if none). */
struct suggestion {
	const char *typed;
	const char *best;
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *name);

/* In the columns of a terminal. */
unsigned int display_width(const struct text *text);

/* Moves past the characters at *@text that fit in @width, and returns the width that they take. */
unsigned int display_advance(const char **text, unsigned int width);

/* Whether @word, in any letter case, is in @list, which has commas between its words. */
bool word_in(const char *list, const char *word);

/* Whether the last whole parts of @path are @tail. */
bool path_ends_in(const char *path, const char *tail);

/* The fewest last parts of @path that @other does not end in, or else all of @path. */
const char *path_distinct_tail(const char *path, const char *other);
