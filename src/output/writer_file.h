/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The file, pipe or device behind a writer. Every call may block; one thread at a time. */
#pragma once

#include <stdatomic.h>

#include "output/writer.h"

struct log_file {
	char *path; /* NULL for standard output */
	uint64_t rotate_size;
	unsigned int rotate_keep;
	int fd; /* -1 while closed */
	bool regular;
	bool was_missing; /* the path named nothing at the last dump */
	off_t end;	  /* the size at which the file was last known to be whole */
	/* For other threads: since when one write has waited for a reader, or 0. */
	_Atomic uint64_t waiting_since;
};

/* Release @file whatever the result. A FIFO that has no reader yet is no failure. */
int log_file_open(struct log_file *file, const struct writer_options *options, struct error *err);
void log_file_release(struct log_file *file);

/* The next append opens the path again. */
void log_file_close(struct log_file *file);

/* A regular file gets all of the dump or none of it. */
int log_file_append(struct log_file *file, const char *bytes, size_t size, struct error *err);

const char *log_file_name(const struct log_file *file);
