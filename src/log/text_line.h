/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A line of a file, or a part of one, in memory that somebody else owns. */
#pragma once

#include <string.h>

#include "util/base.h"

struct text_line {
	const char *text; /* without its line end, and not ended by NUL */
	size_t size;
};

static inline bool line_starts(struct text_line line, const char *start)
{
	return line.size >= strlen(start) && !memcmp(line.text, start, strlen(start));
}

static inline const char *line_find(struct text_line line, const char *text)
{
	return memmem(line.text, line.size, text, strlen(text));
}
