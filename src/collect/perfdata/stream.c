// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/perfdata/stream.h"

#include <stdlib.h>
#include <unistd.h>
#include <zstd_errors.h>

#include "collect/perfdata/recording.h"

/* Room for a record and a good read, yet small enough to stay in the L2 cache. */
#ifndef WINDOW_BYTES
#define WINDOW_BYTES (2 * MAX_RECORD_BYTES)
#endif

int stream_open(struct record_stream *stream, const struct extent *extents, size_t count)
{
	*stream = (struct record_stream){ .extent = extents, .last = extents + count - 1 };
	stream->raw.bytes = malloc(WINDOW_BYTES);
	return stream->raw.bytes ? 0 : -ENOMEM;
}

void stream_close(struct record_stream *stream)
{
	free(stream->raw.bytes);
	free(stream->unpacked.bytes);
	ZSTD_freeDStream(stream->zstd);
}

static size_t window_left(const struct window *window)
{
	return window->end - window->start;
}

uint64_t stream_offset(const struct record_stream *stream)
{
	return stream->extent->offset + stream->fetched - window_left(&stream->raw);
}

bool stream_at_header(const struct record_stream *stream)
{
	return perfdata_recognise(stream->raw.bytes + stream->raw.start, window_left(&stream->raw));
}

static void window_compact(struct window *window)
{
	memmove(window->bytes, window->bytes + window->start, window_left(window));
	window->end -= window->start;
	window->start = 0;
}

static int damaged(struct record_stream *stream, const char *why)
{
	stream->damage = why;
	return -EBADMSG;
}

/* 1 with a whole record, 0 if more bytes are needed, or -EBADMSG. */
static int window_take(struct record_stream *stream, struct window *window, struct record *record)
{
	if (window_left(window) < sizeof(record->header))
		return 0;
	*record = record_at(window->bytes + window->start);
	if (record->header.size < sizeof(record->header))
		return damaged(stream, "a record is shorter than its own header");
	/* Any type may be new, but a huge one with a ragged size is text or noise. */
	if (record->header.type > UINT16_MAX && record->header.size % sizeof(uint64_t))
		return damaged(stream, "a record has an impossible type and size");
	if (record->header.size > window_left(window))
		return 0;
	window->start += record->header.size;
	return 1;
}

/* Returns the number of bytes added to .raw, which is 0 at the extent's end, or -errno. */
static ssize_t fetch(struct record_stream *stream)
{
	const struct extent *extent = stream->extent;
	struct window *raw = &stream->raw;
	size_t wanted;
	ssize_t got;

	window_compact(raw);
	wanted = MIN(WINDOW_BYTES - raw->end, extent->size - stream->fetched);
	do {
		got = extent->seekable ? pread(extent->fd, raw->bytes + raw->end, wanted,
					       extent->offset + stream->fetched) :
					 read(extent->fd, raw->bytes + raw->end, wanted);
	} while (got < 0 && errno == EINTR);
	if (got < 0)
		return -errno;
	raw->end += got;
	stream->fetched += got;
	stream->total += got;
	return got;
}

/* All compressed records of a file are one zstd stream, which is cut without regard to records. */
static int unpack(struct record_stream *stream)
{
	struct window *window = &stream->unpacked;
	ZSTD_outBuffer out;
	size_t result;

	window_compact(window);
	out = (ZSTD_outBuffer){ window->bytes, WINDOW_BYTES, window->end };
	result = ZSTD_decompressStream(stream->zstd, &out, &stream->packed);
	if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
		return -ENOMEM;
	if (ZSTD_isError(result))
		return damaged(stream, "zstd cannot unpack a compressed record");
	stream->unpacking = out.pos > window->end || stream->packed.pos < stream->packed.size;
	window->end = out.pos;
	return 0;
}

static int start_unpacking(struct record_stream *stream, const struct record *record)
{
	struct cursor body = record_body(record);
	uint64_t size = record->header.type == RECORD_COMPRESSED2 ? cursor_u64(&body) : body.left;

	stream->packed = (ZSTD_inBuffer){ cursor_take(&body, size, 1), size };
	if (body.overrun)
		return damaged(stream, "a compressed record is shorter than its contents");
	stream->zstd = stream->zstd ?: ZSTD_createDStream();
	stream->unpacked.bytes = stream->unpacked.bytes ?: malloc(WINDOW_BYTES);
	stream->unpacking = size;
	return stream->zstd && stream->unpacked.bytes ? 0 : -ENOMEM;
}

static size_t skip_payload(struct record_stream *stream)
{
	size_t size = MIN(stream->to_skip, window_left(&stream->raw));

	stream->raw.start += size;
	stream->to_skip -= size;
	return size;
}

/* The last byte of a payload is still read, since only that shows whether the file is cut off. */
static void leap(struct record_stream *stream)
{
	uint64_t left = stream->extent->size - stream->fetched;

	if (stream->extent->seekable && stream->to_skip &&
	    stream->to_skip <= MIN(left, UINT32_MAX)) {
		stream->fetched += stream->to_skip - 1;
		stream->total += stream->to_skip - 1;
		stream->to_skip = 1;
	}
}

/* Two kinds of record are followed by bytes that their header's size leaves out. */
static uint64_t payload_size(const struct record *record)
{
	struct cursor body = record_body(record);

	if (record->header.type == RECORD_AUXTRACE)
		return cursor_u64(&body);
	return record->header.type == RECORD_TRACING_DATA ? cursor_u32(&body) : 0;
}

ssize_t stream_payload(struct record_stream *stream, const char **bytes)
{
	ssize_t size = stream->to_skip && !window_left(&stream->raw) ? fetch(stream) : 0;

	if (size < 0)
		return size;
	*bytes = stream->raw.bytes + stream->raw.start;
	return skip_payload(stream);
}

/* A fixed stride lets the CPU load several headers at once. */
size_t stream_skip_samples(struct record_stream *stream, size_t size)
{
	struct window *window = stream->unpacking ? &stream->unpacked : &stream->raw;
	size_t count = 0, most = window_left(window) / size;

	for (const char *at = window->bytes + window->start; count < most; count++, at += size) {
		struct perf_event_header header = record_at(at).header;

		if (header.type != PERF_RECORD_SAMPLE || header.size != size)
			break;
	}
	window->start += count * size;
	return count;
}

/* Returns 1 if another extent follows, 0 if not, or -EBADMSG. */
static int end_extent(struct record_stream *stream)
{
	bool within_record = window_left(&stream->raw) || stream->to_skip;

	if (within_record && stream->fetched == stream->extent->size)
		return damaged(stream, "a record runs past the end of the data");
	if (within_record || window_left(&stream->unpacked) ||
	    (stream->extent->size != SIZE_UNKNOWN && stream->fetched < stream->extent->size))
		stream->cut = true;
	if (stream->extent == stream->last)
		return 0;
	stream->extent++;
	stream->fetched = stream->to_skip = 0;
	stream->raw.start = stream->raw.end;
	stream->unpacked.start = stream->unpacked.end;
	if (stream->zstd)
		ZSTD_initDStream(stream->zstd);
	return 1;
}

static int next_raw(struct record_stream *stream, struct record *record)
{
	for (;;) {
		ssize_t result;

		skip_payload(stream);
		leap(stream);
		result = window_take(stream, &stream->raw, record);
		if (result > 0)
			stream->to_skip = payload_size(record);
		if (result)
			return result;
		result = fetch(stream);
		if (!result)
			result = end_extent(stream);
		if (result <= 0)
			return result;
	}
}

int stream_next_slow(struct record_stream *stream, struct record *record)
{
	for (;;) {
		int result;

		if (stream->unpacking) {
			result = window_take(stream, &stream->unpacked, record) ?: unpack(stream);
		} else {
			result = next_raw(stream, record);
			if (result <= 0 || (record->header.type != RECORD_COMPRESSED &&
					    record->header.type != RECORD_COMPRESSED2))
				return result;
			result = start_unpacking(stream, record);
		}
		if (result)
			return result;
	}
}
