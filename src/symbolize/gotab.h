/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Go's own table of functions, which the runtime needs and so stripping leaves in place. */
#pragma once

#include "symbolize/elffile.h"
#include "symbolize/spans.h"

struct gotab {
	const struct elffile *file;
	struct region table;
	uint64_t count;
	uint64_t names_at, functions_at, records_at; /* positions in the table */
	uint64_t text;				     /* what function addresses count from */
	size_t field;				     /* bytes in an address or a position */
};

/* 0, or -ENOENT if this is no Go program. */
int gotab_find(const struct elffile *file, struct gotab *go);

/* Adds the functions, each tagged @first_tag plus its index. */
int gotab_collect(const struct gotab *go, uint32_t first_tag, const struct binary_origin *origin,
		  struct spans *spans);
int gotab_name(const struct gotab *go, uint64_t index, char *name, size_t size);
