// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/gzip.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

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
