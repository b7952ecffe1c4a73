/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Changes the keys that a profile keeps beyond those of its view. */
#pragma once

#include "profile/profile.h"

/*
 * Rows that differ only in keys that go are merged. A key can be added only while there are no
 * rows, and counts as hidden. After -ENOMEM the profile can only be freed.
 */
int profile_set_keys(struct profile *profile, unsigned int keys);
