/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Rows through time, as page/model.js reads them, cut to a size that a browser opens quickly. */
#pragma once

#include "log/schema.h"
#include "view/table.h"

#define MAX_STEPS 1500

/* The steps of a time line. Each is one quantum, unless there would be too many. */
struct html_steps {
	uint64_t first, length; /* 0 if no sample has a time; then there is one step */
	size_t count;
	double seconds[MAX_STEPS];
	int index[MAX_STEPS]; /* among the steps that were sampled, or -1 */
	double untimed;	      /* cost that is in no step */
};

void steps_init(struct html_steps *steps, const struct profile *profile, const struct dump *dump);

struct html_section {
	/* The caller sets these. A budget is in cells, which take about 40 bytes. */
	const struct html_steps *steps;
	double budget, stack_budget;
	bool exact;	/* what is cut becomes one more series */
	json_t *frames; /* gets the number of each frame's name, if stacks are wanted */

	size_t cut_rows, cut_stacks;
	double cut_cost, cut_stack_cost;
};

/* A series for each row of @table, which is flat, and whose hist has the key `time`. Or NULL. */
json_t *section_encode(struct html_section *section, const struct table *table);

json_t *html_encode_keys(const struct table *table, const struct row *row);
