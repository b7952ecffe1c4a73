/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shorter forms of C++ and Rust names, for columns that cannot hold them whole. */
#pragma once

#include "util/text.h"

#define MAX_ABBREVIATION 4096

/*
 * Makes @name fit in @width columns, with @mark where something is left out. Rust's
 * <path::Type as path::Trait> loses the starts of its paths first. Then template arguments lose
 * their ends, and the scope loses its start, so that the method's name stays. A name that has none
 * of these may still be too wide. Returns @name itself, or @buf.
 */
const struct text *abbreviate(const struct text *name, unsigned int width, const char *mark,
			      char buf[MAX_ABBREVIATION]);
