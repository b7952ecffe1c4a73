/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Fields as RFC 4180 has them. */
#pragma once

#include <stdio.h>

#define CSV_LINE_END "\r\n"

/* Quotes where needed, and puts an apostrophe before what a spreadsheet would run. */
void csv_write_text(FILE *out, const char *text);
