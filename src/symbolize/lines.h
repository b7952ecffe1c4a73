/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads a text file line by line in constant memory, however long its lines are. */
#pragma once

#include "util/base.h"

#define MAX_LINE 32768

/* All zero but for the last two fields to start at the beginning. */
struct line_reader {
	uint64_t offset; /* of the first line that was not handed over */
	bool skipping;	 /* @offset is inside a line longer than MAX_LINE */
	/* Gets each line without its end, and may change it. Any result but 0 stops the reading. */
	int (*take)(void *ctx, char *line);
	void *ctx;
};

/* Hands over the finished lines in about the next @max_bytes of @fd. 0 or -errno. */
int lines_read(struct line_reader *reader, int fd, uint64_t max_bytes);

/* Takes a hexadecimal number, with or without 0x, and the blanks that must follow it. */
bool lines_take_hex(char **text, uint64_t *number);
