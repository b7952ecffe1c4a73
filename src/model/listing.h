/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A sampled function as lines of disassembly and source, or a type as members, with their counts.
 */
#pragma once

#include "model/key.h"
#include "model/tally.h"

#define LISTING_TITLE "Source and instructions"
#define LAYOUT_TITLE "Offset   Size  Member"
#define MAX_LISTING_LINE 2048
#define ADDRESS_UNKNOWN ((uint64_t)NUMBER_UNKNOWN)

enum line_kind {
	LINE_INSTRUCTION,
	LINE_SOURCE, /* stands before the instructions that it was compiled to */
	LINE_GAP,    /* code without samples that was left out */
	/* In a type's layout, where .address is an offset: */
	LINE_BOUNDARY, /* a cache line starts, if the object starts one */
	LINE_HOLE,
	LINE_MEMBER,
};

struct listing_line {
	enum line_kind kind;
	uint64_t address;
	const struct tally *tally; /* NULL without samples */
	const struct text *text;   /* NULL if it cannot be read */
	const struct text *file;   /* LINE_SOURCE: the path, and the line in it */
	const struct text *type;   /* LINE_MEMBER, whose name is .text */
	unsigned int number;
	/* LINE_SOURCE: the functions inlined here, innermost first, one a line; and app_line. Or
	 * NULL. */
	const struct text *inlined, *app_line;
	uint64_t size;	 /* bytes of code; 0 if unknown */
	uint64_t target; /* of a direct jump or call, else 0 */
	bool has_source; /* it belongs to the last LINE_SOURCE before it */
	bool jumped_to;	 /* by an instruction that is listed */
};

struct listing {
	const struct text *name, *dso; /* of the row, if the resolver knows no function there */
	int64_t object;
	uint64_t start, end;
	bool readable; /* its code */
	const char *why_unreadable;
	struct tally total;
	struct listing_line *lines;
	size_t count, capacity;
	bool is_layout;	       /* of a type of .end bytes */
	struct tally *tallies; /* a layout has one for each line */
};

/* Frees its lines. */
void listing_clear(struct listing *listing);

/* The source line that the instruction @line stands under, or NULL. */
const struct listing_line *listing_source(const struct listing_line *line);

/* What stands to the right of a line's numbers. */
const struct text *listing_format_line(const struct listing *listing,
				       const struct listing_line *line, char *buf, size_t size);
