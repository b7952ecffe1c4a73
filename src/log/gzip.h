/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A compressed log is one gzip member for each dump, so it is complete between any two. */
#pragma once

#include "util/base.h"

/* How each of our members starts: a fixed header with a comment. Its NUL counts. */
#define GZIP_SIGNATURE "\x1f\x8b\x08\x10\0\0\0\0\0\x03memlens"
#define GZIP_MAGIC_SIZE 3

/* Gives one member, from malloc(). 0 or -errno. */
int gzip_compress(const void *bytes, size_t size, char **member, size_t *member_size);

/* Advances *@end, where a member starts in the file, past all that are whole. 0 or -errno. */
int gzip_skip_members(int fd, off_t *end);
