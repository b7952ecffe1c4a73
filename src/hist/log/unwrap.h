/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Undoes what container runtimes, journald and pretty-printers do to a long line of JSON. */
#pragma once

#include "hist/log/reader.h"

/* All zero is ready for use. */
struct unwrapper {
	char *joined;
	size_t size, capacity;
	bool indented; /* within an object that is spread over many lines */
	size_t indent; /* of its braces */
	bool whole;    /* .joined was handed out */
};

/*
 * Returns 1 with a whole line in @line, which lasts until the next call; 0 if @line was only a
 * piece of one; -E2BIG or -ENOMEM. A prefix that does no harm may stay on the line.
 */
int unwrap(struct unwrapper *unwrapper, struct text_line *line);

/* At the end of the input: true if pieces were left over, which are then in @line. */
bool unwrap_rest(struct unwrapper *unwrapper, struct text_line *line);

void unwrapper_release(struct unwrapper *unwrapper);
