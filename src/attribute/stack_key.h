/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The key that lists a sample's frames by name. */
#pragma once

#include "attribute/locator.h"

/* All zero is empty. */
struct stack_key {
	struct buffer text;
	struct hashset callers; /* the frames that were named lately */
	size_t caller_bytes;
};

/* The value of KEY_STACK, which lasts until the next call. */
const struct text *stack_key_spell(struct stack_key *key, struct locator *locator,
				   struct sample *sample, enum ip_rule rule);

/* Call this whenever the locator may have dropped files, objects or answers. */
void stack_key_forget(struct stack_key *key);
void stack_key_release(struct stack_key *key);
