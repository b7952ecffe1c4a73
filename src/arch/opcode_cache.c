// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "arch/opcode_cache.h"

#include <stdlib.h>

#define SLOT_BITS 12
#define SLOT_COUNT (1U << SLOT_BITS)
#define WORTH_A_MEMO 512

struct known_form {
	uint32_t number : 24;
	uint32_t fixed_bytes : 8;
	uint8_t kind, op, locked, size;
};

/* NULL if the decoder must be asked. */
static inline const struct known_form *recall(struct forms *forms, const struct isa *isa,
					      const struct bytes *bytes, unsigned int *length)
{
	struct known_form *known;
	struct effect effect;
	struct form form;

	if (!forms->slots && isa->form && ++forms->decoded % WORTH_A_MEMO == 0)
		forms->slots = calloc(SLOT_COUNT, sizeof(*forms->slots));
	if (!forms->slots)
		return NULL;
	form = isa->form(bytes);
	if (!form.number)
		return NULL;
	known = &forms->slots[(form.number * 0x9e3779b1U) >> (32 - SLOT_BITS)];
	if (known->number != form.number) {
		if (isa->effect(isa, *bytes, &effect))
			return NULL;
		*known = (struct known_form){ .number = form.number,
					      .fixed_bytes = effect.length - form.own_bytes,
					      .kind = effect.kind,
					      .op = effect.op,
					      .locked = effect.locked,
					      .size = effect.size };
	}
	*length = known->fixed_bytes + form.own_bytes;
	return *length <= bytes->size ? known : NULL;
}

unsigned int forms_length(struct forms *forms, const struct isa *isa, const struct bytes *bytes)
{
	unsigned int length;

	return recall(forms, isa, bytes, &length) ? length : isa->length(isa, *bytes);
}

int forms_effect(struct forms *forms, const struct isa *isa, const struct bytes *bytes,
		 struct effect *effect)
{
	unsigned int length;
	const struct known_form *known = recall(forms, isa, bytes, &length);

	if (!known)
		return isa->effect(isa, *bytes, effect);
	*effect = (struct effect){ known->kind, length, known->op, known->locked, known->size };
	return 0;
}

size_t forms_memory(const struct forms *forms)
{
	return forms->slots ? SLOT_COUNT * sizeof(*forms->slots) : 0;
}

void forms_release(struct forms *forms)
{
	free(forms->slots);
}
