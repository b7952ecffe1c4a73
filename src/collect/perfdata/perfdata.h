/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads what `perf record` wrote. */
#pragma once

#include "collect/sink.h"
#include "util/error.h"

#define PERFDATA_MAGIC_BYTES 8

struct perfdata;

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

/* Reads as far as is needed to know the host. @input must outlive the result. */
int perfdata_new(const struct perfdata_input *input, struct perfdata **out, struct error *err);
void perfdata_free(struct perfdata *perfdata);

/* Feeds @sink, once. A cut-off file succeeds, with a warning on standard error. */
int perfdata_read(struct perfdata *perfdata, const struct sink *sink, struct error *err);

/* The times and events are known after perfdata_read(). */
const struct recording *perfdata_recording(const struct perfdata *perfdata);
