/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* C++ and Rust names as perf shows them: no parameter lists, no hashes. */
#pragma once

#include "util/base.h"

#define MAX_MANGLED 16384 /* bytes, with the terminator */
#define MAX_NAME 4096

/* One for each file, so that a hostile file spoils only its own names. All zero to begin with. */
struct demangler {
	uint64_t risky_ns; /* CPU time spent on names that need a time limit */
};

/*
 * Returns @buf, holding at most MAX_NAME bytes, or @name itself if that is not mangled. It may take
 * over SIGVTALRM, and use 8 MiB of stack.
 */
const char *demangle(struct demangler *demangler, const char *name, char buf[MAX_NAME]);
