/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The function, inlined calls and blocks that DWARF has around an address. */
#pragma once

#include <elfutils/libdw.h>

#include "symbolize/spans.h"

#define MAX_SCOPES 256

struct scopes {
	Dwarf_Die unit;	     /* the split unit, where there is one */
	Dwarf_Die line_unit; /* which has the line table: the same unit, or its skeleton */
	uint64_t bias;	     /* add it to each address in .unit, its ranges and its locations */
	bool lacks_split;    /* .unit is a skeleton whose other half was not found */
	size_t count;	     /* 0 outside any function */
	Dwarf_Die dies[MAX_SCOPES]; /* the function first, the innermost scope last */
};

/* Fills @functions with those of @unit. After a failure it has those found so far. */
int scopes_index(Dwarf_Die *unit, const struct binary_origin *origin, struct spans *functions);

/* Sets .count and .dies, given .unit and its index. @address is without the bias. */
void scopes_find(struct scopes *scopes, const struct spans *functions, uint64_t address);
