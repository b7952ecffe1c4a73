/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the nodes' RAM and the kernel's map of it, whose place is random and not published. */
#pragma once

#include "cell.h"
#include "physical.h"
#include "util/base.h"

struct kernel_reader {
	bool (*read)(void *ctx, uint64_t address, uint64_t *word);
	/* Walks the caller's page tables, by what is in the struct physical_memory at the time. */
	uint64_t (*walk)(void *ctx, uint64_t address);
	void *ctx;
};

/* @known is any address in the direct map. 0 or -errno. */
int physical_memory_find(const struct kernel_reader *kernel, const struct settings *settings,
			 uint64_t known, struct physical_memory *physical);
