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

bool gzip_recognise(const void *head, size_t size);

/* Fills the empty @member, which the caller releases. 0 or -errno. */
int gzip_compress(const void *bytes, size_t size, struct buffer *member);

/* Advances *@end, where a member starts in the file, past all that are whole. 0 or -errno. */
int gzip_skip_members(int fd, off_t *end);

/* Unpacks members. Unlike gzread(), it finds those behind one that was left torn. */
struct gunzip;

/* @head is what was already read from @fd. 0 or -ENOMEM. */
int gunzip_new(int fd, const void *head, size_t head_size, struct gunzip **out);
void gunzip_free(struct gunzip *gunzip);

/* As read(), but with -errno. A newline stands in for what a torn member lacks. */
ssize_t gunzip_read(struct gunzip *gunzip, void *buf, size_t size);

/* Whether bytes had to be passed over, or a checksum was wrong. */
bool gunzip_met_damage(const struct gunzip *gunzip);
