/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Spells a position inside a variable as C would: stats.slot[2].hits */
#pragma once

#include <elfutils/libdw.h>

#include "util/base.h"

/* -ENOENT if @offset is outside the variable. Padding is given to the struct around it. */
int members_describe(Dwarf_Die *variable, uint64_t offset, char *buf, size_t size);
