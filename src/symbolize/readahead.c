// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/readahead.h"

#include <string.h>

#include "util/clock.h"

#define CHECK_NS NS_PER_MS

/* A drain makes thousands of reads in a row, and a check costs as much as a read. */
static int check_now_and_then(struct readahead *ahead, const struct elffile *file)
{
	uint64_t now = now_ns();
	int ret = now < ahead->check_time ? 0 : elffile_check(file);

	if (!ret && now >= ahead->check_time)
		ahead->check_time = now + CHECK_NS;
	return ret;
}

int readahead_read(struct readahead *ahead, const struct elffile *file, uint64_t offset, void *buf,
		   size_t size)
{
	uint64_t skipped = offset - ahead->offset;
	size_t filled;
	int ret;

	if (size > READAHEAD_BYTES || offset >= file->size)
		return elffile_read(file, offset, buf, size);
	if (skipped >= ahead->size || size > ahead->size - skipped) {
		filled = MAX(MIN(file->size - offset, READAHEAD_BYTES), size);
		ahead->size = skipped = 0;
		ret = elffile_peek(file, offset, ahead->bytes, filled) ?:
			      check_now_and_then(ahead, file);
		if (ret)
			return ret;
		ahead->offset = offset;
		ahead->size = filled;
	}
	memcpy(buf, ahead->bytes + skipped, size);
	return 0;
}
