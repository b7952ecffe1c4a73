/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the reader of perf.data is given, and what it learns of the recording as a whole. */
#pragma once

#include "util/base.h"

#define PERFDATA_MAGIC_BYTES 8

struct perfdata_input {
	int fd;		  /* a file, a pipe, or the directory of `perf record --threads` */
	const char *name; /* for messages */
	const void *head; /* bytes already read from .fd to recognise the format */
	size_t head_size;
	unsigned int needs;	     /* enum need */
	bool weigh;		     /* false for --weight count */
	uint64_t since_ns, until_ns; /* wall clock; 0 is no limit */
};

/* What a recording says of itself; empty or 0 where it does not. */
struct recording {
	char host[256];	 /* raw bytes */
	uint64_t end_ns; /* wall clock */
	double seconds;
	unsigned int *events; /* the sink's numbers of those with samples, each once */
	size_t event_count;
};

/* True for perf.data of any version and byte order, including those that we refuse. */
bool perfdata_recognise(const void *head, size_t size);
