/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sampled functions as lines of disassembly and source, with the counts of each instruction. */
#pragma once

#include "hist/hist.h"
#include "resolve/resolver.h"

enum line_kind {
	LINE_INSTRUCTION,
	LINE_SOURCE, /* stands before the instructions that it was compiled to */
	LINE_GAP,    /* code without samples that was left out */
};

struct line {
	enum line_kind kind;
	uint64_t address;
	const struct tally *tally; /* NULL without samples */
	char *text;		   /* escaped; NULL if it cannot be read */
	char *file;		   /* LINE_SOURCE: the escaped path, and the line in it */
	unsigned int number;
	uint64_t size;	 /* bytes of code; 0 if unknown */
	uint64_t target; /* of a direct jump or call, else 0 */
	bool jumped_to;	 /* by an instruction that is listed */
};

struct listing {
	char *name, *dso; /* NULL if the resolver knows no function there */
	int64_t object;
	uint64_t start, end;
	bool readable; /* its code */
	struct tally total;
	struct line *lines;
	size_t count, capacity;
};

struct annotation {
	struct hist *instructions; /* holds the lines' tallies */
	struct listing *listings;  /* by descending cost */
	size_t count;
	size_t omitted; /* further functions */
};

typedef bool entry_filter(const struct hist_entry *entry, const void *ctx);

/*
 * Lists the @limit costliest functions behind those rows of @hist that @wanted accepts. The rows
 * need DETAIL_INSTRUCTIONS. 0 or -ENOMEM.
 */
int annotation_new(struct resolver *resolver, const struct hist *hist, entry_filter *wanted,
		   const void *ctx, size_t limit, struct annotation **out);
void annotation_free(struct annotation *annotation);

/* What stands to the right of a line's numbers. Returns @buf. */
char *line_format(const struct listing *listing, const struct line *line, char *buf, size_t size);
