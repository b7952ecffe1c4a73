// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/gunzip.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "util/array.h"

#define MAGIC "\x1f\x8b\x08"
#define MAGIC_BYTES 3
#define GZIP_ONLY (MAX_WBITS + 16)
#define READ_BYTES (64U << 10)
/*
 * zlib takes what follows a torn member for more of it, and notices at the end of that deflate
 * block at the latest. The next member starts within this much before that point.
 */
#define LOOK_BACK_BYTES (1U << 20)

struct gunzip {
	int fd;
	z_stream zlib;
	size_t at, end; /* in .bytes: what zlib has yet to see */
	size_t resume;	/* where to search on if this member fails */
	bool in_member, guessing, at_eof, damage;
	unsigned int failures;
	unsigned char *bytes;
	size_t capacity;
};

bool gunzip_recognise(const void *head, size_t size)
{
	return size >= MAGIC_BYTES && !memcmp(head, MAGIC, MAGIC_BYTES);
}

int gunzip_new(int fd, const void *head, size_t head_size, struct gunzip **out)
{
	struct gunzip *gunzip = calloc(1, sizeof(*gunzip));

	if (!gunzip || inflateInit2(&gunzip->zlib, GZIP_ONLY) != Z_OK ||
	    array_reserve(&gunzip->bytes, &gunzip->capacity, head_size, 1)) {
		gunzip_free(gunzip);
		return -ENOMEM;
	}
	gunzip->fd = fd;
	gunzip->end = head_size;
	memcpy(gunzip->bytes, head, head_size);
	*out = gunzip;
	return 0;
}

void gunzip_free(struct gunzip *gunzip)
{
	if (!gunzip)
		return;
	inflateEnd(&gunzip->zlib);
	free(gunzip->bytes);
	free(gunzip);
}

bool gunzip_met_damage(const struct gunzip *gunzip)
{
	return gunzip->damage;
}

static int fetch(struct gunzip *gunzip)
{
	ssize_t got;

	if (gunzip->end > 2 * LOOK_BACK_BYTES) {
		memmove(gunzip->bytes, gunzip->bytes + LOOK_BACK_BYTES,
			gunzip->end - LOOK_BACK_BYTES);
		gunzip->at -= LOOK_BACK_BYTES;
		gunzip->end -= LOOK_BACK_BYTES;
		gunzip->resume -= MIN(gunzip->resume, LOOK_BACK_BYTES);
	}
	if (array_reserve(&gunzip->bytes, &gunzip->capacity, gunzip->end + READ_BYTES, 1))
		return -ENOMEM;
	got = TEMP_FAILURE_RETRY(read(gunzip->fd, gunzip->bytes + gunzip->end, READ_BYTES));
	if (got < 0)
		return -errno;
	gunzip->end += got;
	gunzip->at_eof = !got;
	return 0;
}

/* Returns 1 at the start of a member, 0 if there is no more, or -errno. */
static int find_member(struct gunzip *gunzip)
{
	for (;;) {
		unsigned char *from = gunzip->bytes + gunzip->at;
		size_t left = gunzip->end - gunzip->at;
		unsigned char *found = memmem(from, left, MAGIC, MAGIC_BYTES);
		size_t passed = found ? (size_t)(found - from) : left - MIN(left, MAGIC_BYTES - 1);
		int result;

		gunzip->at += passed;
		gunzip->damage |= passed && (found || !gunzip->guessing);
		if (found) {
			inflateReset(&gunzip->zlib);
			gunzip->resume = gunzip->at + 1;
			gunzip->in_member = true;
			return 1;
		}
		if (gunzip->at_eof)
			return 0;
		result = fetch(gunzip);
		if (result)
			return result;
	}
}

static ssize_t abandon_member(struct gunzip *gunzip, char *buf, size_t produced)
{
	/* Many failures in a row are no accident, and going back each time would take for ever. */
	gunzip->at = ++gunzip->failures < 64 ? gunzip->resume : MAX(gunzip->at, gunzip->resume);
	gunzip->in_member = false;
	gunzip->guessing = true;
	buf[produced] = '\n';
	return produced + 1;
}

/* Returns the bytes produced, which may be none as yet, or -errno. */
static ssize_t inflate_some(struct gunzip *gunzip, char *buf, size_t size)
{
	z_stream *zlib = &gunzip->zlib;
	size_t produced;
	int status;

	zlib->next_in = gunzip->bytes + gunzip->at;
	zlib->avail_in = gunzip->end - gunzip->at;
	zlib->next_out = (unsigned char *)buf;
	zlib->avail_out = size - 1;
	status = inflate(zlib, Z_SYNC_FLUSH);
	gunzip->at = gunzip->end - zlib->avail_in;
	produced = size - 1 - zlib->avail_out;
	switch (status) {
	case Z_STREAM_END:
		gunzip->in_member = gunzip->guessing = false;
		gunzip->failures = 0;
		return produced;
	case Z_OK:
		return produced;
	case Z_MEM_ERROR:
		return -ENOMEM;
	case Z_BUF_ERROR:
		/* A member that merely stops may still be being written. */
		return gunzip->at_eof ? abandon_member(gunzip, buf, 0) : fetch(gunzip);
	default:
		gunzip->damage = true;
		return abandon_member(gunzip, buf, produced);
	}
}

ssize_t gunzip_read(struct gunzip *gunzip, void *buf, size_t size)
{
	for (;;) {
		ssize_t result = gunzip->in_member ? 1 : find_member(gunzip);

		if (result <= 0)
			return result;
		result = inflate_some(gunzip, buf, size);
		if (result)
			return result;
	}
}
