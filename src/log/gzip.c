// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/gzip.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define LEVEL 6

bool gzip_recognise(const void *head, size_t size)
{
	return size >= GZIP_MAGIC_SIZE && !memcmp(head, GZIP_SIGNATURE, GZIP_MAGIC_SIZE);
}

/* libdeflate is faster than zlib, but its own gzip header has no extra field. */
int gzip_compress(const void *bytes, size_t size, struct buffer *member)
{
	const uint32_t trailer[] = { libdeflate_crc32(0, bytes, size), size };
	struct libdeflate_compressor *state = libdeflate_alloc_compressor(LEVEL);
	size_t room = libdeflate_deflate_compress_bound(NULL, size);
	char *packed;

	buffer_add(member, GZIP_SIGNATURE, sizeof(GZIP_SIGNATURE));
	packed = state ? buffer_reserve(member, room + sizeof(trailer)) : NULL;
	if (packed)
		member->size += libdeflate_deflate_compress(state, bytes, size, packed, room);
	libdeflate_free_compressor(state);
	buffer_add(member, trailer, sizeof(trailer));
	return packed && !member->failed ? 0 : -ENOMEM;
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
