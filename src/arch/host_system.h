/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What each architecture has its own way to ask of the kernel that we run on. */
#pragma once

#include "util/base.h"

/* Maps the vDSO of 32-bit programs at or after @address, and returns its size. May be NULL. */
extern long (*const host_map_narrow_vdso)(uint64_t address);
