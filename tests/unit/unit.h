/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* cmocka, with the headers that it expects first, and seeded randomness for property tests. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "util/hashset.h"

/* util/error.h has a fail() of its own, and fail_msg() would call it. */
#undef fail
#undef fail_msg

static inline uint64_t next_random(uint64_t *seed)
{
	return hash_number(hash_number(++*seed) + 0x632be59bd9b4e019ULL);
}
