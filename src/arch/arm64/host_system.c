// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "arch/host_system.h"

long (*const host_map_narrow_vdso)(uint64_t address) = NULL;
