/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Bytes that grow at their end. All zero is empty. */
#pragma once

#include <stdio.h>

#include "util/base.h"

struct buffer {
	char *bytes; /* followed by a NUL once anything was added */
	size_t size, capacity;
	bool failed; /* some bytes found no memory, so a run of additions needs only one check */
};

/* Makes room for @more bytes, and returns where they go, or NULL. The size stays as it is. */
char *buffer_reserve(struct buffer *buffer, size_t more);

/* All return 0 or -ENOMEM. The numbers are spelt without printf(), since samples need them. */
int buffer_add(struct buffer *buffer, const void *bytes, size_t size);
int buffer_add_string(struct buffer *buffer, const char *string);
int buffer_add_number(struct buffer *buffer, uint64_t number, unsigned int base); /* 16 adds 0x */

/* Adds what one read() of up to @size bytes gives. Returns how many, or -errno. */
ssize_t buffer_read(struct buffer *buffer, int fd, size_t size);

/* Removes its first @size bytes. */
void buffer_drop(struct buffer *buffer, size_t size);

/* A stream that adds to it, or NULL. open_memstream() can lose text and not say so. */
FILE *buffer_open(struct buffer *buffer);

/* Empties it and keeps its memory. */
void buffer_clear(struct buffer *buffer);
void buffer_release(struct buffer *buffer);
