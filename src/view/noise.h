/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whether two costs differ by more than the luck of sampling would make them. */
#pragma once

#include "profile/profile.h"

/* One side of a row. */
struct observed {
	const struct tally *row;
	const struct dump *dump; /* NULL if the side lacks the event */
	double seconds;		 /* by which its cost is divided; 1 to compare totals */
};

bool noise_explains(struct observed before, struct observed after);
