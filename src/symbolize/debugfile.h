/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds what was stripped from a file. Each returns 0, -ENOENT or -ENOMEM. */
#pragma once

#include "symbolize/elffile.h"
#include "symbolize/origin.h"

/* The separate debug file, by build id or by .gnu_debuglink. Never one of another build. */
int debugfile_separate(const struct elffile *file, const struct binary_origin *origin,
		       struct elffile **out);

/* MiniDebugInfo: the compressed symbol table in .gnu_debugdata. */
int debugfile_embedded(const struct elffile *file, const struct binary_origin *origin,
		       struct elffile **out);

/* The DWARF that dwz moved to a file shared within a package, by .gnu_debugaltlink. */
int debugfile_shared(const struct elffile *file, const struct binary_origin *origin,
		     struct elffile **out);
