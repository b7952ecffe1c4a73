/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The calls that a compiler has inlined at an address. */
#pragma once

#include "symbolize/debuginfo.h"
#include "symbolize/demangle.h"

/* Whether the source file belongs to the system or to a toolchain. */
bool is_system_path(const char *path);

/* The escaped names of as many as fit, innermost first, one a line. 0 or -ENOENT. */
int inlines_names(struct debuginfo *info, struct demangler *demangler, uint64_t address, char *buf,
		  size_t size);

/* The innermost function, with @util.c if needed. -ENOENT if the symbol's name will do. */
int inlines_key(struct debuginfo *info, struct demangler *demangler, uint64_t address, char *buf,
		size_t size);

/*
 * The innermost place that is not in a system or toolchain header; if all are, the outermost.
 * @file is raw text, valid until the next use of @info. 0 or -ENOENT.
 */
int inlines_app_line(struct debuginfo *info, uint64_t address, const char **file,
		     unsigned int *line);
