/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The running kernel's vDSOs. They never come from a profiled process, which can write to its own.
 */
#pragma once

#include "util/base.h"

/* A copy in memory of ours, or of that for @narrow (32-bit) processes; or -errno. It may fork. */
int vdso_copy(bool narrow);
