/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kernel's symbols, from /proc/kallsyms or a saved copy of it. */
#pragma once

#include "resolve/symbols/symbol.h"

struct kallsyms;

/* Takes over @fd, also on failure. -EPERM if the kernel hid the addresses. */
int kallsyms_new(int fd, bool with_data, struct kallsyms **out);
void kallsyms_free(struct kallsyms *kallsyms);
size_t kallsyms_memory(const struct kallsyms *kallsyms);

/* Each returns 0 or -ENOENT. */
int kallsyms_symbol(struct kallsyms *kallsyms, uint64_t address, struct symbol *symbol);
int kallsyms_data_symbol(struct kallsyms *kallsyms, uint64_t address, struct symbol *symbol);
int kallsyms_address(const struct kallsyms *kallsyms, const char *name, uint64_t *address);
