/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The keys that say which data was touched. */
#pragma once

#include "attribute/key_text.h"
#include "attribute/locator.h"

#define DATA_KEYS                                                                      \
	(KEY_BIT(KEY_DATA_SYM) | KEY_BIT(KEY_DATA_MEMBER) | KEY_BIT(KEY_DATA_OBJECT) | \
	 KEY_BIT(KEY_CACHELINE) | KEY_BIT(KEY_DATA_OFFSET) | KEY_BIT(KEY_PAGE_SIZE))

/* All zero to start with. */
struct data_keys {
	TEXT_ARRAY(1024) symbol; /* of the kernel */
	struct buffer cacheline, page_size;
	struct hashset segments; /* of shared memory */
};

/* Decoding comes first, since the instruction may turn out to touch no data. */
void data_keys_fill(struct data_keys *data, struct locator *locator, unsigned int keys,
		    struct sample *sample);

void data_keys_settle(struct data_keys *data, uint64_t time);
void data_keys_release(struct data_keys *data);
