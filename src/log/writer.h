/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Appends dumps to a log without ever making the sampler wait. */
#pragma once

#include "log/log_file.h"

struct writer;

/* Opens the file now; no thread runs before the first dump. */
int writer_new(const struct writer_options *options, struct writer **out, struct error *err);

/*
 * Takes over @bytes, one whole dump from malloc(). Never waits: it is queued, or dropped.
 * NULL counts a dump that could not be rendered for want of memory.
 */
void writer_put(struct writer *writer, char *bytes, size_t size);

/* Opens the path again before the next dump. */
void writer_reopen(struct writer *writer);

struct writer_status {
	uint64_t dropped;
	uint64_t waiting; /* dumps that are neither written nor dropped yet */
	bool late;	  /* the oldest of those has waited for too long */
};

struct writer_status writer_status(struct writer *writer);

/*
 * Writes what is queued, and frees. Gives up on a reader that has stopped, or when a further
 * SIGINT or SIGTERM comes. Fails if the last dump was dropped.
 */
int writer_close(struct writer *writer, struct error *err);
