/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds what an interrupted write left at the end of a log. Reads only. */
#pragma once

#include "util/base.h"

enum tail_kind {
	TAIL_WHOLE,
	TAIL_OPEN_LINE, /* lacks a newline, but is no torn dump */
	TAIL_TORN,	/* the start of a dump of ours */
	TAIL_DAMAGED,	/* unknown bytes behind our dumps, at which gzip would stop */
	TAIL_FOREIGN,	/* no whole gzip file, and nothing shows that it is ours */
};

struct tail {
	enum tail_kind kind;
	off_t start;
};

/* Both return 0 or -errno. @size is the file's, and not 0. */
int tail_of_text(int fd, off_t size, struct tail *tail);
int tail_of_gzip(int fd, off_t size, struct tail *tail);
