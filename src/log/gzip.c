// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/gzip.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WINDOW (16 + MAX_WBITS)
#define OS_UNIX 3

bool gzip_recognise(const void *head, size_t size)
{
	return size >= GZIP_MAGIC_SIZE && !memcmp(head, GZIP_SIGNATURE, GZIP_MAGIC_SIZE);
}

int gzip_compress(const void *bytes, size_t size, struct buffer *member)
{
	gz_header header = { .os = OS_UNIX,
			     .extra = (Bytef *)GZIP_EXTRA,
			     .extra_len = sizeof(GZIP_EXTRA) };
	z_stream stream = { .next_in = bytes, .avail_in = size };

	if (size > INT_MAX)
		return -EFBIG;
	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, 8,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return -ENOMEM;
	deflateSetHeader(&stream, &header);
	stream.avail_out = deflateBound(&stream, size);
	stream.next_out = (Bytef *)buffer_reserve(member, stream.avail_out);
	if (stream.next_out && deflate(&stream, Z_FINISH) == Z_STREAM_END)
		member->size = stream.total_out;
	deflateEnd(&stream);
	return member->size ? 0 : -ENOMEM;
}

int gzip_skip_members(int fd, off_t *end)
{
	Bytef in[16384], out[16384];
	z_stream stream = { 0 };
	int status = inflateInit2(&stream, GZIP_WINDOW), ret = 0;
	off_t offset = *end;

	while (status == Z_OK) {
		if (!stream.avail_in) {
			ssize_t got = pread(fd, in, sizeof(in), offset);

			if (got <= 0) {
				ret = got ? -errno : 0;
				break;
			}
			offset += got;
			stream.next_in = in;
			stream.avail_in = got;
		}
		stream.next_out = out;
		stream.avail_out = sizeof(out);
		status = inflate(&stream, Z_NO_FLUSH);
		if (status == Z_STREAM_END) {
			*end = offset - stream.avail_in;
			status = inflateReset(&stream);
		}
	}
	inflateEnd(&stream);
	return status == Z_MEM_ERROR ? -ENOMEM : ret;
}

#define READ_BYTES (64U << 10)
/*
 * zlib takes what follows a torn member for more of it, and notices at the end of that deflate
 * block at the latest. The next member starts within this much before that point.
 */
#define LOOK_BACK_BYTES (1U << 20)

struct gunzip {
	int fd;
	z_stream zlib;
	struct buffer input;
	size_t at;     /* in .input: what zlib has yet to see */
	size_t resume; /* where to search on if this member fails */
	bool in_member, guessing, at_eof, damage;
	unsigned int failures;
};

int gunzip_new(int fd, const void *head, size_t head_size, struct gunzip **out)
{
	struct gunzip *gunzip = calloc(1, sizeof(*gunzip));

	if (!gunzip || inflateInit2(&gunzip->zlib, GZIP_WINDOW) != Z_OK ||
	    buffer_add(&gunzip->input, head, head_size)) {
		gunzip_free(gunzip);
		return -ENOMEM;
	}
	gunzip->fd = fd;
	*out = gunzip;
	return 0;
}

void gunzip_free(struct gunzip *gunzip)
{
	if (!gunzip)
		return;
	inflateEnd(&gunzip->zlib);
	buffer_release(&gunzip->input);
	free(gunzip);
}

static int fetch(struct gunzip *gunzip)
{
	ssize_t got;

	if (gunzip->input.size > 2 * LOOK_BACK_BYTES) {
		buffer_drop(&gunzip->input, LOOK_BACK_BYTES);
		gunzip->at -= LOOK_BACK_BYTES;
		gunzip->resume -= MIN(gunzip->resume, LOOK_BACK_BYTES);
	}
	got = buffer_read(&gunzip->input, gunzip->fd, READ_BYTES);
	gunzip->at_eof = !got;
	return (int)MIN(got, 0);
}

/* Returns 1 at the start of a member, 0 if there is no more, or -errno. */
static int find_member(struct gunzip *gunzip)
{
	for (;;) {
		char *from = gunzip->input.bytes + gunzip->at;
		size_t left = gunzip->input.size - gunzip->at;
		char *found = memmem(from, left, GZIP_SIGNATURE, GZIP_MAGIC_SIZE);
		size_t passed =
			found ? (size_t)(found - from) : left - MIN(left, GZIP_MAGIC_SIZE - 1);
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

	zlib->next_in = (Bytef *)gunzip->input.bytes + gunzip->at;
	zlib->avail_in = gunzip->input.size - gunzip->at;
	zlib->next_out = (unsigned char *)buf;
	zlib->avail_out = size - 1;
	status = inflate(zlib, Z_SYNC_FLUSH);
	gunzip->at = gunzip->input.size - zlib->avail_in;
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

bool gunzip_met_damage(const struct gunzip *gunzip)
{
	return gunzip->damage;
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
