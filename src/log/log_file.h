/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A log that dumps are appended to: locked, mended, rotated. Every call may block. */
#pragma once

#include "log/target.h"

struct writer_options {
	const char *path;     /* NULL or "-" is standard output; a name in .gz is compressed */
	uint64_t rotate_size; /* 0 never rotates */
	unsigned int rotate_keep;
};

struct log_file {
	struct output_target target;
	uint64_t rotate_size;
	unsigned int rotate_keep;
	bool was_missing; /* the path named nothing at the last dump */
	bool reopen;	  /* the next append opens the path again */
	bool lockless;	  /* another process kept the lock from us at the last try */
	bool told_of_lock;
	off_t end; /* the size at which the file was last known to be whole */
};

/* Release @file whatever the result. A lease, or a FIFO without a reader, is no failure. */
int log_file_open(struct log_file *file, const struct writer_options *options, struct error *err);
void log_file_release(struct log_file *file);

/* A regular file gets all of the dump or none of it. */
int log_file_append(struct log_file *file, const char *bytes, size_t size, struct error *err);
