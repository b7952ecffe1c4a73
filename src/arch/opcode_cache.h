/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Remembers what the decoder said of each opcode: a program has only a thousand. */
#pragma once

#include "arch/isa.h"

/* For one isa. All zero is empty. */
struct opcode_cache {
	struct cached_opcode *slots; /* NULL until enough was decoded to pay for them */
	unsigned int decoded;
};

/* As isa->length() and isa->effect(). */
unsigned int opcode_cache_length(struct opcode_cache *cache, const struct isa *isa,
				 const struct bytes *bytes);
int opcode_cache_effect(struct opcode_cache *cache, const struct isa *isa,
			const struct bytes *bytes, struct effect *effect);

void opcode_cache_release(struct opcode_cache *cache);
