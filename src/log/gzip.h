/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A compressed log is one gzip member for each dump, so it is complete between any two. */
#pragma once

#include "util/buffer.h"

/* How each of our members starts: a fixed header with an extra field. Its NUL counts. */
#define GZIP_EXTRA "ML\x08\0memlens"
#define GZIP_SIGNATURE "\x1f\x8b\x08\x04\0\0\0\0\0\x03\x0c\0" GZIP_EXTRA
/* Older logs have a comment in its place, which DuckDB refuses. */
#define GZIP_OLD_SIGNATURE "\x1f\x8b\x08\x10\0\0\0\0\0\x03memlens"
#define GZIP_MAGIC_SIZE 3
#define GZIP_WINDOW (16 + MAX_WBITS) /* for zlib */

bool gzip_recognise(const void *head, size_t size);

/* Fills the empty @member, which the caller releases. 0 or -errno. */
int gzip_compress(const void *bytes, size_t size, struct buffer *member);

/* Advances *@end, where a member starts in the file, past all that are whole. 0 or -errno. */
int gzip_skip_members(int fd, off_t *end);
