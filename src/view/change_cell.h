/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a comparison shows beside the change itself: its unit, and the fields that -F named. */
#pragma once

#include "view/comparison.h"
#include "view/field.h"

/* Of the rates as cost_text() spells them, such as "Cores" or "Faults/s". Returns @buf. */
char *comparison_unit(const struct comparison *comparison, char buf[COST_TEXT_SIZE]);

/* One of view.named on one side. NaN or "-" if it is undefined there. */
double change_value(const struct comparison *comparison, const struct change *change,
		    enum side side, struct field field);
const struct text *change_cell(const struct comparison *comparison, const struct change *change,
			       enum side side, struct field field, struct cell_text *cell);
