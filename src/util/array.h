/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Growing arrays. */
#pragma once

#include "util/base.h"

/* Makes room for @count items in *@items_at, the address of a pointer. 0 or -ENOMEM. */
int array_reserve(void *items_at, size_t *capacity, size_t count, size_t item_size);
