/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What all tables for people share of perf's look. */
#pragma once

#include "view/field.h"

#define BUCKET_WIDTH 7
#define SPANNING_TITLE_SIZE 64 /* enough for MAX_BUCKETS columns */

#define ANSI_RED "\033[31m"
#define ANSI_GREEN "\033[32m"
#define ANSI_PLAIN "\033[0m"

/* @title between dashes, @width wide; aligned right if there is no room for them. Returns @buf. */
char *spanning_title(const char *title, int width, char buf[SPANNING_TITLE_SIZE]);

/* What starts the colour of a cell that is not HEAT_NONE. */
static inline const char *heat_color(enum heat heat)
{
	return heat == HEAT_HOT ? ANSI_RED : ANSI_GREEN;
}
