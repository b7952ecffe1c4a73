/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Leaves this process able to read the descriptors that it is given, and to do little else. */
#pragma once

#include "util/base.h"

/* Beyond what it has now, the process may allocate about @max_memory. 0 or -errno. */
int sandbox_enter(uint64_t max_memory);
