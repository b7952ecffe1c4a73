/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A file that is open to be read as a log or as a recording, and what is wanted of it. */
#pragma once

#include "util/base.h"

struct input_file {
	int fd;		  /* a file, a pipe, or the directory of `perf record --threads` */
	const char *name; /* for messages */
	const void *head; /* bytes already read from .fd to recognise the format: 16 at most */
	size_t head_size;
	/* Wall clock; 0 is no limit. A dump is wanted if it ends after one, and no later than the
	 * other. */
	uint64_t since_ns, until_ns;
	unsigned int needs; /* enum need */
	bool weigh;	    /* false for --weight count */
};
