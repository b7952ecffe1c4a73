/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Source lines and variables from DWARF. */
#pragma once

#include "symbolize/elffile.h"
#include "symbolize/origin.h"

struct debuginfo;

/* @origin must outlive it; @file need not. 0, -ENOENT or -ENOMEM. */
int debuginfo_new(const struct elffile *file, const struct binary_origin *origin,
		  struct debuginfo **out);
void debuginfo_free(struct debuginfo *info);

/* As binary_srcline() and binary_data_member(). */
int debuginfo_line(struct debuginfo *info, uint64_t address, const char **file, unsigned int *line);
int debuginfo_member(struct debuginfo *info, uint64_t address, const char **member);
