/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kernel, its modules and BPF programs: those that run now, or those of a recording. */
#pragma once

#include "attribute/objects.h"
#include "attribute/options.h"

#define KERNEL_DSO "[kernel.kallsyms]"
/* With one of these, a thread reads the symbols for a recording of this boot. */
#define READ_AHEAD_KEYS (KEY_BIT(KEY_DSO) | KEY_BIT(KEY_SYM))

struct kernel;

/* Keeps the pointers. Symbols are read at the first need. */
int kernel_new(const struct resolver_options *options, struct objects *objects, struct files *files,
	       const struct build_ids *build_ids, struct kernel **out);
void kernel_free(struct kernel *kernel);

/* Takes the kernel's SIDEBAND_MMAP, and both SIDEBAND_KSYMBOL kinds. */
void kernel_sideband(struct kernel *kernel, const struct sideband *record);
void kernel_settle(struct kernel *kernel, uint64_t time);

/* Whether naming an address now would have to wait for the thread that reads the symbols. */
bool kernel_is_reading(const struct kernel *kernel);

/* Whether a recording was made by the kernel that runs now. */
bool kernel_is_running(struct kernel *kernel);

/* Live, the list of modules is read at most once for each @round. */
void kernel_locate(struct kernel *kernel, uint64_t ip, uint64_t time, uint64_t round,
		   struct location *location);
int kernel_data_symbol(struct kernel *kernel, uint64_t address, uint64_t round,
		       struct symbol *symbol);
