/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where rendered dumps go: standard output or a file, compressed if its name ends in .gz. */
#pragma once

#include "util/error.h"

struct writer;

struct writer_options {
	const char *path;     /* NULL or "-" is standard output */
	uint64_t rotate_size; /* 0 never rotates */
	unsigned int rotate_keep;
};

/* Replaces the file with @bytes, and waits until they are written. */
int write_whole(const char *path, const void *bytes, size_t size, struct error *err);

/* Whether write_whole() is likely to work: better to hear of a mistyped path before sampling. */
int write_check(const char *path, struct error *err);

/* A log that is appended to. Opens the file now; no thread runs before the first dump. */
int writer_new(const struct writer_options *options, struct writer **out, struct error *err);

/*
 * Takes over @bytes, one whole dump from malloc(). Never waits: it is queued, or dropped.
 * NULL counts a dump that could not be rendered for want of memory.
 */
void writer_put(struct writer *writer, char *bytes, size_t size);

/* Opens the path again before the next dump. */
void writer_reopen(struct writer *writer);

uint64_t writer_dropped(struct writer *writer);

/*
 * Writes what is queued, and frees. Gives up on a reader that has stopped, or when a blocked
 * SIGINT or SIGTERM is pending. Fails if the last dump was dropped.
 */
int writer_close(struct writer *writer, struct error *err);
