// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/readahead.h"

#include <string.h>

ssize_t readahead_read(struct readahead *ahead, const struct code_source *source, uint64_t address,
		       void *buf, size_t size)
{
	uint64_t skipped = address - ahead->address;

	if (size > READAHEAD_BYTES)
		return source->read(source->ctx, address, buf, size);
	if (skipped >= ahead->size || size > ahead->size - skipped) {
		ssize_t got = source->read(source->ctx, address, ahead->bytes, READAHEAD_BYTES);

		ahead->address = address;
		ahead->size = MAX(got, 0);
		if (got <= 0)
			return got;
		skipped = 0;
		size = MIN(size, ahead->size);
	}
	memcpy(buf, ahead->bytes + skipped, size);
	return (ssize_t)size;
}
