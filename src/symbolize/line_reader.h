/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads a text file line by line in constant memory, however long its lines are. */
#pragma once

#include "util/base.h"

#define MAX_LINE 32768 /* longer lines are skipped */

/*
 * Calls @take with each finished line that starts from offset @start up to @end. It gets the line
 * without its end, and may change it. Returns 0, or the first error from reading or from @take.
 */
int lines_read(int fd, uint64_t start, uint64_t end, int (*take)(void *ctx, char *line), void *ctx);

/* Takes a hexadecimal number, with or without 0x, and the blanks that must follow it. */
bool lines_take_hex(char **text, uint64_t *number);
