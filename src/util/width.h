/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Escaped text, measured in the columns of a terminal. */
#pragma once

#include "util/text.h"

unsigned int display_width(const struct text *text);

/* Moves past the characters at *@text that fit in @width, and returns the width that they take. */
unsigned int display_advance(const char **text, unsigned int width);
