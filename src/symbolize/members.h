/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What lies at an offset into a variable. */
#pragma once

#include <elfutils/libdw.h>

#include "util/base.h"

/* Spells a position as C would: stats.slot[2].hits. -ENOENT if it is outside the variable. */
int members_describe(Dwarf_Die *variable, uint64_t offset, char *buf, size_t size);
