/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The parts of perf.data that the kernel's headers do not define, and a safe way to walk bytes. */
#pragma once

#include <linux/perf_event.h>
#include <string.h>

#include "util/base.h"

#define MAX_RECORD_BYTES 65536

/* The kernel's records that are newer than our headers, then those that the perf tool adds. */
enum {
	RECORD_CALLCHAIN_DEFERRED = 22,
	RECORD_ATTR = 64,
	RECORD_EVENT_TYPE = 65,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_TIME_CONV = 79,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED2 = 83,
	RECORD_TYPE_LIMIT = 256, /* other tools, such as simpleperf, number theirs above this */
};

struct section {
	uint64_t offset, size;
};

/* Untrusted bytes at any alignment. Reading past the end gives zeroes and sets .overrun. */
struct cursor {
	const char *at;
	size_t left;
	bool overrun;
};

/* Passes over @count items and returns their start, or NULL. */
static inline const char *cursor_take(struct cursor *cursor, uint64_t count, size_t item_size)
{
	const char *start = cursor->at;
	uint64_t size;

	if (__builtin_mul_overflow(count, item_size, &size) || size > cursor->left) {
		cursor->left = 0;
		cursor->overrun = true;
		return NULL;
	}
	cursor->at += size;
	cursor->left -= size;
	return start;
}

static inline uint64_t load_u64(const char *at)
{
	uint64_t value;

	memcpy(&value, at, sizeof(value));
	return value;
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
	const char *at = cursor_take(cursor, 1, sizeof(uint64_t));

	return at ? load_u64(at) : 0;
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
	const char *at = cursor_take(cursor, 1, sizeof(uint32_t));
	uint32_t value = 0;

	if (at)
		memcpy(&value, at, sizeof(value));
	return value;
}

/* Takes @size bytes that hold a string, ended or not, and copies what fits of it. */
static inline void cursor_text(struct cursor *cursor, size_t size, char *buf, size_t buf_size)
{
	const char *at = cursor_take(cursor, size, 1);
	size_t length = at ? strnlen(at, MIN(size, buf_size - 1)) : 0;

	if (length)
		memcpy(buf, at, length);
	buf[length] = '\0';
}

struct record {
	struct perf_event_header header;
	const char *bytes; /* header.size of them, the header included */
};

static inline struct record record_at(const char *bytes)
{
	struct record record = { .bytes = bytes };

	memcpy(&record.header, bytes, sizeof(record.header));
	return record;
}

static inline struct cursor record_body(const struct record *record)
{
	return (struct cursor){ record->bytes + sizeof(record->header),
				record->header.size - sizeof(record->header) };
}
