/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the nodes' RAM and the kernel's map of it, whose place is random and not published. */
#pragma once

#include "physical.h"
#include "util/base.h"

/* @known is any address in the direct map. @can_read tries kernel memory. 0 or -errno. */
int physical_memory_find(bool (*can_read)(void *ctx, uint64_t address), void *ctx, uint64_t known,
			 struct physical_memory *physical);
