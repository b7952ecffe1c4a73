/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What only the architecture that we run on can tell: its page tables, and code for self-tests. */
#pragma once

#include <stdint.h>

#include "recipe.h"
#include "util/base.h"

/* What may be true of the page tables and of the kernel's direct map. */
struct host_paging {
	uint64_t alignment;	    /* of the direct map */
	bool maps_first_byte;	    /* physical address 0 can be read there */
	unsigned int top_shifts[2]; /* as in struct physical_memory */
};

/* @known is an address in the direct map, and @address_bits is the width of a program's. */
struct host_paging host_paging(uint64_t known, unsigned int page_shift, unsigned int address_bits);

/* Its first instruction loads from @address, as its recipe says. */
void host_load(const void *address);
struct recipe host_load_recipe(void);

/* The CPU's free-running counter, which on arm64 also dates the records of SPE. */
uint64_t host_ticks(void);

/* Takes a line out of every cache. */
void host_flush(const void *address);

/*
 * Follows a chain of pointers to its NULL. The labels are its load, the instruction after that,
 * and its end. Neither the loop's start nor the first use of the pointer is near the load.
 */
void host_chase(const void *first);
extern const char host_chase_load[], host_chase_after[], host_chase_end[];

/* Whether all CPUs of the architecture are known to finish a load before they take an interrupt. */
bool host_skid_is_known(void);
