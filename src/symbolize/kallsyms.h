/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kernel's symbols, from /proc/kallsyms, a saved copy of it, or the kernel one by one. */
#pragma once

#include "symbolize/symbol.h"

struct kallsyms;

/* Takes over @fd, also on failure. -EPERM if the kernel hid the addresses. */
int kallsyms_new(int fd, bool with_data, struct kallsyms **out);

/*
 * Asks the running kernel about each address instead, which spares the cost of listing every
 * symbol and follows modules and BPF programs. @name_kernel prints it as %pS does; 0 or -errno.
 * Such a table cannot find the address of a name.
 */
int kallsyms_new_live(int (*name_kernel)(void *ctx, uint64_t address, char *buf, size_t size),
		      void *ctx, struct kallsyms **out);
void kallsyms_free(struct kallsyms *kallsyms);

/* Each returns 0 or -ENOENT. */
int kallsyms_symbol(struct kallsyms *kallsyms, uint64_t address, struct symbol *symbol);
int kallsyms_data_symbol(struct kallsyms *kallsyms, uint64_t address, struct symbol *symbol);
int kallsyms_address(const struct kallsyms *kallsyms, const char *name, uint64_t *address);
