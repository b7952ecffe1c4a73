/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Undoes what container runtimes, journald and pretty-printers do to a long line of JSON. */
#pragma once

#include "log/reader.h"
#include "util/hashset.h"

/* All zero is ready for use. */
struct unwrapper {
	struct hashset partials; /* the lines that lack their last piece, one for each sender */
	size_t held;		 /* bytes, in all of them */
	struct partial *whole;	 /* the line that was handed out */
	bool indented;		 /* within an object that is spread over many lines */
	size_t indent;		 /* of its braces */
};

/*
 * Returns 1 with a whole line in @line, which lasts until the next call; 0 if @line was only a
 * piece of one; -E2BIG, once for a line that is dropped as too long; or -ENOMEM. A prefix that does
 * no harm may stay on the line.
 */
int unwrap(struct unwrapper *unwrapper, struct text_line *line);

/* At the end of the input: true while pieces are left over, which are then in @line. */
bool unwrap_rest(struct unwrapper *unwrapper, struct text_line *line);

void unwrapper_release(struct unwrapper *unwrapper);
