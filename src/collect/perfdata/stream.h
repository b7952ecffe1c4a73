/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Cuts the data of a recording into records, unpacking the compressed ones. */
#pragma once

#include <zstd.h>

#include "collect/perfdata/format.h"

#define SIZE_UNKNOWN UINT64_MAX

/* A run of records. Files are read by offset, so several streams can share one. */
struct extent {
	int fd;
	bool seekable;
	uint64_t offset, size; /* SIZE_UNKNOWN runs to the end of the file */
};

struct window {
	char *bytes;
	size_t start, end;
};

struct record_stream {
	const struct extent *extent, *last;
	uint64_t fetched; /* from this extent */
	uint64_t total;	  /* from all, for progress */
	uint64_t to_skip; /* the payload that trails the last record */
	struct window raw, unpacked;
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed; /* the rest of a compressed record, inside .raw */
	bool unpacking;
	bool cut; /* data ended early, or within a record */
	const char *damage;
};

int stream_open(struct record_stream *stream, const struct extent *extents, size_t count);
void stream_close(struct record_stream *stream);

/* The offset in the current file up to which records have been taken. */
uint64_t stream_offset(const struct record_stream *stream);

/* Whether what comes next is the header of another recording, as in `cat a.data b.data`. */
bool stream_at_header(const struct record_stream *stream);

/*
 * Gives the next piece of the payload that trails the last record, which that record does not
 * outlast. Returns its size, 0 at the end, or -errno. What is not asked for is skipped.
 */
ssize_t stream_payload(struct record_stream *stream, const char **bytes);

/* Passes over the samples of @size bytes that come next and are at hand. Returns how many. */
size_t stream_skip_samples(struct record_stream *stream, size_t size);

int stream_next_slow(struct record_stream *stream, struct record *record);

/* Takes the next record if it is whole, and the kernel's: these need no further care. */
static inline bool window_take_plain(struct window *window, struct record *record)
{
	size_t left = window->end - window->start;

	if (left < sizeof(record->header))
		return false;
	*record = record_at(window->bytes + window->start);
	if (record->header.size > left || record->header.size < sizeof(record->header) ||
	    record->header.type >= RECORD_ATTR)
		return false;
	window->start += record->header.size;
	return true;
}

/* 1 with a record that lasts until the next call, 0 at the end, -EBADMSG with .damage, -errno. */
static inline int stream_next(struct record_stream *stream, struct record *record)
{
	if (!stream->to_skip &&
	    window_take_plain(stream->unpacking ? &stream->unpacked : &stream->raw, record))
		return 1;
	return stream_next_slow(stream, record);
}
