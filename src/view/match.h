/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the symbol, or in a view by data_type the type, that the user means among those that have
 * samples. */
#pragma once

#include "view/table.h"

struct symbol_name {
	const char *dso, *sym;
};

/*
 * @wanted.dso may be NULL. On success @found points into @profile. If no symbol fits, or several
 * do, @err lists the candidates.
 */
int symbol_match(const struct view *view, const struct profile *profile, struct symbol_name wanted,
		 struct symbol_name *found, struct error *err);

/* The row of a table by dso and sym that has this name, or NULL. */
const struct row *symbol_row(const struct table *table, struct symbol_name name);
