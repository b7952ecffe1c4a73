/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What we ask libdw. It runs in a child process, so nothing here is freed. */
#pragma once

#include "symbolize/dwarfimage.h"

enum dwarf_topic {
	TOPIC_UNITS,	 /* address ranges, each with the offset of its unit's DIE as .number */
	TOPIC_VARIABLES, /* addresses, each with the offset of its variable's DIE as .number */
	TOPIC_LINES,	 /* of the unit at .die: sorted ranges with a file and a line */
	TOPIC_LAYOUT,	 /* of the variable at .die, as members.h describes it */
};

struct dwarf_question {
	const struct dwarf_image *image, *shared_image;
	enum dwarf_topic topic;
	uint64_t die;
};

/* Takes a struct dwarf_question and fills a struct fact_sheet. */
void dwarf_query(const void *question, void *sheet);
