/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The keys that say which code ran, and what decoding it tells of the access. */
#pragma once

#include "attribute/locator.h"

#define CODE_KEYS                                                                           \
	(KEY_BIT(KEY_DSO) | KEY_BIT(KEY_SYM) | KEY_BIT(KEY_SYMOFF) | KEY_BIT(KEY_SRCLINE) | \
	 TYPE_KEYS | KEY_BIT(KEY_INLINED) | KEY_BIT(KEY_APP_LINE) | KEY_BIT(KEY_OBJECT) |   \
	 KEY_BIT(KEY_INSTRUCTION) | KEY_BIT(KEY_CODE_ADDRESS))

/* Fills those of CODE_KEYS that are in @keys, and .access. @text holds the two that it spells. */
void code_keys_fill(struct locator *locator, unsigned int keys, enum ip_rule rule,
		    struct buffer text[2], struct sample *sample);

/* Moves @location from the IP to the instruction to blame. False while that is not known. */
bool code_keys_blame(struct locator *locator, enum ip_rule rule, struct location *location,
		     struct blame *blame);
