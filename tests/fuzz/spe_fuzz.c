// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Whatever the bytes, and wherever they are cut into pieces, SPE's records come out the same. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "classify.h"
#include "collect/spe/access.h"
#include "input.h"
#include "util/hashset.h"

static const uint64_t models[] = { 0x413fd0c1, 0xc00fac40, 0x480fd060, 0 };

static uint64_t digest(const struct spe_record *record, uint64_t hash)
{
	const uint64_t fields[] = { record->ip,	    record->address, record->ticks,
				    record->events, record->tid,     record->latency,
				    record->source, record->has,     record->operation,
				    record->kernel };

	assert(record->has & SPE_HAS_IP);
	for (size_t i = 0; (record->has & SPE_HAS_ACCESS) && i < ARRAY_SIZE(models); i++) {
		struct access access = classify(spe_data_src(spe_family_of(models[i]), record));

		assert(access.bucket[GROUP_OP] ==
		       (spe_table_of(record) == SPE_STORES ? OP_STORE : OP_LOAD));
		assert(access.bucket[GROUP_CACHE] == CACHE_OTHER ||
		       access.bucket[GROUP_MEMORY] == MEMORY_OTHER);
	}
	return hash_bytes(fields, sizeof(fields), hash);
}

/* Each piece is a block of its own, so that the sanitizer sees a read past its end. */
static uint64_t decode(const uint8_t *data, size_t size, size_t piece_size)
{
	struct spe_decoder decoder = { 0 };
	const struct spe_record *record;
	uint64_t hash = 0;

	for (size_t done = 0; done < size; done += piece_size) {
		size_t length = MIN(piece_size, size - done);
		uint8_t *piece = malloc(length);
		const uint8_t *at = piece;

		assert(piece);
		memcpy(piece, data + done, length);
		while ((record = spe_decode(&decoder, &at, piece + length)))
			hash = digest(record, hash);
		assert(at == piece + length);
		free(piece);
	}
	return hash + spe_decoder_finish(&decoder);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	assert(decode(data, size, size) == decode(data, size, 1 + size % 23));
	return 0;
}
