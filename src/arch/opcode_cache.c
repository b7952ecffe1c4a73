// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "arch/opcode_cache.h"

#include <stdlib.h>

#define SLOT_BITS 12
#define SLOT_COUNT (1U << SLOT_BITS)
#define MIN_DECODED 512

struct cached_opcode {
	uint32_t number : 24;
	uint32_t fixed_bytes : 8;
	uint8_t kind, op, locked, size;
};

/* NULL if the decoder must be asked. */
static inline const struct cached_opcode *look_up(struct opcode_cache *cache, const struct isa *isa,
						  const struct bytes *bytes, unsigned int *length)
{
	struct cached_opcode *known;
	struct effect effect;
	struct opcode_key key;

	if (!cache->slots && isa->opcode_key && ++cache->decoded % MIN_DECODED == 0)
		cache->slots = calloc(SLOT_COUNT, sizeof(*cache->slots));
	if (!cache->slots)
		return NULL;
	key = isa->opcode_key(bytes);
	if (!key.number)
		return NULL;
	known = &cache->slots[(key.number * 0x9e3779b1U) >> (32 - SLOT_BITS)];
	if (known->number != key.number) {
		if (isa->effect(isa, *bytes, &effect))
			return NULL;
		*known = (struct cached_opcode){ .number = key.number,
						 .fixed_bytes = effect.length - key.own_bytes,
						 .kind = effect.kind,
						 .op = effect.op,
						 .locked = effect.locked,
						 .size = effect.size };
	}
	*length = known->fixed_bytes + key.own_bytes;
	return *length <= bytes->size ? known : NULL;
}

unsigned int opcode_cache_length(struct opcode_cache *cache, const struct isa *isa,
				 const struct bytes *bytes)
{
	unsigned int length;

	return look_up(cache, isa, bytes, &length) ? length : isa->length(isa, *bytes);
}

int opcode_cache_effect(struct opcode_cache *cache, const struct isa *isa,
			const struct bytes *bytes, struct effect *effect)
{
	unsigned int length;
	const struct cached_opcode *known = look_up(cache, isa, bytes, &length);

	if (!known)
		return isa->effect(isa, *bytes, effect);
	*effect = (struct effect){ known->kind, length, known->op, known->locked, known->size };
	return 0;
}

void opcode_cache_release(struct opcode_cache *cache)
{
	free(cache->slots);
}
