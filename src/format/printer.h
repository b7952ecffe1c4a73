/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Writes the lines of text output. */
#pragma once

#include <stdio.h>

#include "util/text.h"

#define WIDEST_KEY 64

#define ANSI_RED "\033[31m"
#define ANSI_GREEN "\033[32m"
#define ANSI_PLAIN "\033[0m"

/* Holds blanks back until something follows them, so that no line ends in any. */
struct printer {
	FILE *out;
	const struct table *table; /* whose rows are printed, if any */
	unsigned int blanks;
};

void print(struct printer *printer, const char *text);
void repeat(struct printer *printer, const char *text, unsigned int times);
void end_line(struct printer *printer);

/* Fills exactly @width columns, and leaves out what does not fit. */
void print_shortened(struct printer *printer, const struct text *text, unsigned int width);
