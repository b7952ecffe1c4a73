/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Remembers what the decoder said of each form of instruction: a program has only a thousand. */
#pragma once

#include "arch/isa.h"

/* For one isa. All zero is empty. */
struct forms {
	struct known_form *slots; /* NULL until enough was decoded to pay for them */
	unsigned int decoded;
};

/* As isa->length() and isa->effect(). */
unsigned int forms_length(struct forms *forms, const struct isa *isa, const struct bytes *bytes);
int forms_effect(struct forms *forms, const struct isa *isa, const struct bytes *bytes,
		 struct effect *effect);

size_t forms_memory(const struct forms *forms);
void forms_release(struct forms *forms);
