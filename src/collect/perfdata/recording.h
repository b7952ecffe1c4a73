/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A recording as a whole: how to know one, and what it says of itself. */
#pragma once

#include "util/input.h"

#define PERFDATA_MAGIC_BYTES 8

/* Empty or 0 where it does not say. */
struct recording {
	char host[256];	  /* raw bytes */
	char release[65]; /* of its kernel */
	uint64_t end_ns;  /* wall clock */
	double seconds;
	bool timed;	      /* its samples have a time */
	uint64_t wall_offset; /* from that to the wall clock */
	unsigned int *events; /* the sink's numbers of those with samples, each once */
	size_t event_count;
};

/* True for perf.data of any version and byte order, including those that we refuse. */
bool perfdata_recognise(const void *head, size_t size);
