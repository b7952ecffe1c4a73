/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The layout of a variable: a tree of facts, each followed by the .number facts below it. A member
 * has a name, a size and its start in its parent. An array's dimension has its stride as size.
 */
#pragma once

#include <elfutils/libdw.h>

#include "symbolize/facts.h"

/* Returns whether the whole layout could be written. */
bool members_list(Dwarf_Die *variable, struct fact_sheet *sheet);

/* Spells a position as C would: stats.slot[2].hits. -ENOENT if it is outside the variable. */
int members_describe(const struct facts *layout, uint64_t offset, char *buf, size_t size);
