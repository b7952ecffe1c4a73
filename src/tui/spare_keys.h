/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The keys that top keeps without being asked, so that the user can regroup and zoom. */
#pragma once

#include "profile/profile.h"

#define SPARE_KEYS                                                                    \
	(KEY_BIT(KEY_COMM) | KEY_BIT(KEY_PID) | KEY_BIT(KEY_TID) | KEY_BIT(KEY_DSO) | \
	 KEY_BIT(KEY_SYM) | WORKLOAD_KEYS)

/*
 * Many threads or processes multiply the rows, which would soon cost the rows their instructions
 * and stacks. Sets *@drop to the KEY_BIT()s that @profile is better without, none of them in
 * @in_use. *@next_check is a number of rows, and starts at 0. Returns 0 or -ENOMEM.
 */
int spare_keys_review(const struct profile *profile, unsigned int in_use, size_t *next_check,
		      unsigned int *drop);
