// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/readahead.h"

#include <string.h>

int readahead_read(struct readahead *ahead, const struct elffile *file, uint64_t offset, void *buf,
		   size_t size)
{
	uint64_t skipped = offset - ahead->offset;
	size_t filled;
	int ret;

	if (size > READAHEAD_BYTES || offset >= file->size)
		return elffile_peek(file, offset, buf, size);
	if (skipped >= ahead->size || size > ahead->size - skipped) {
		filled = MAX(MIN(file->size - offset, READAHEAD_BYTES), size);
		ahead->size = skipped = 0;
		ret = elffile_peek(file, offset, ahead->bytes, filled);
		if (ret)
			return ret;
		ahead->offset = offset;
		ahead->size = filled;
	}
	memcpy(buf, ahead->bytes + skipped, size);
	return 0;
}
