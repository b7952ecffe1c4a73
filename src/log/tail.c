// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/tail.h"

#include <jansson.h>
#include <string.h>
#include <unistd.h>

#include "log/gzip.h"
#include "log/schema.h"

#define JSON_SIGNATURE DUMP_START ":"
#define BLOCK_SIZE 16384

/* Sets *@found to the last place of @needle that ends by @size, or to -1. */
static int find_last(int fd, off_t size, const char *needle, size_t length, off_t *found)
{
	char block[BLOCK_SIZE];

	*found = -1;
	for (off_t end = size, start = -1; start && *found < 0; end = start + length - 1) {
		const char *at = block;
		ssize_t got;

		start = MAX(end - BLOCK_SIZE, 0);
		got = pread(fd, block, end - start, start);
		if (got < 0)
			return -errno;
		for (; (at = memmem(at, block + got - at, needle, length)); at++)
			*found = start + (at - block);
	}
	return 0;
}

/* Whether the file goes on at @offset with @signature, or ends in the middle of it. */
static bool continues_with(int fd, off_t offset, const char *signature, size_t length)
{
	char bytes[32];
	ssize_t got = pread(fd, bytes, length, offset);

	return got > 0 && !memcmp(bytes, signature, got);
}

struct cursor {
	int fd;
	off_t offset;
};

static size_t read_more(void *buffer, size_t size, void *data)
{
	struct cursor *cursor = data;
	ssize_t got = pread(cursor->fd, buffer, size, cursor->offset);

	cursor->offset += got;
	return got;
}

int tail_of_text(int fd, off_t size, struct tail *tail)
{
	struct cursor cursor = { fd };
	int ret = find_last(fd, size, "\n", 1, &cursor.offset);
	json_t *dump;

	if (ret)
		return ret;
	tail->start = ++cursor.offset;
	tail->kind = tail->start == size ? TAIL_WHOLE : TAIL_OPEN_LINE;
	if (!continues_with(fd, tail->start, JSON_SIGNATURE, strlen(JSON_SIGNATURE)))
		return 0;
	/* An editor may have taken the newline from a whole dump. */
	errno = 0;
	dump = json_load_callback(read_more, &cursor,
				  JSON_DECODE_INT_AS_REAL | JSON_DISABLE_EOF_CHECK, NULL);
	if (!dump && !errno && cursor.offset == size)
		tail->kind = TAIL_TORN;
	json_decref(dump);
	return 0;
}

int tail_of_gzip(int fd, off_t size, struct tail *tail)
{
	off_t ours;
	int ret = find_last(fd, size, GZIP_SIGNATURE, sizeof(GZIP_SIGNATURE), &ours);

	/* What lies before our last member was whole when that was written. */
	tail->start = MAX(ours, 0);
	ret = ret ?: gzip_skip_members(fd, &tail->start);
	if (ret)
		return ret;
	if (tail->start >= size)
		tail->kind = TAIL_WHOLE;
	else if (continues_with(fd, tail->start, GZIP_SIGNATURE, sizeof(GZIP_SIGNATURE)))
		tail->kind = TAIL_TORN;
	else
		tail->kind = ours < 0 ? TAIL_FOREIGN : TAIL_DAMAGED;
	return 0;
}
