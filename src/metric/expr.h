/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Parses perf's expression language. */
#pragma once

#include "metric/bytecode.h"
#include "metric/literal.h"
#include "util/error.h"

#define MAX_NESTING 1000
#define MAX_EXPRESSION_BYTES (1 << 20)

struct metric;

/* One use of a name. */
struct expr_name {
	const char *text; /* without its backslashes */
	size_t at;	  /* in the expression */
	size_t dead_until;
	bool dead;	       /* in a branch that is never taken on this machine */
	int variable;	       /* negative if it is none */
	struct metric *metric; /* left for the caller to fill */
};

/* All zero is no expression. */
struct expr {
	char *text;
	struct bytecode code;
	struct expr_name *names;
	size_t name_count, name_capacity;
	char *spellings;
	bool tests_events; /* asks has_event() about a counter that we lack */
};

/* Release @expr whatever the result. */
int expr_parse(const char *text, struct literals *literals, struct expr *expr, struct error *err);
void expr_release(struct expr *expr);

/* Adds two lines to @err: the expression around byte @at, and a caret. Returns -EINVAL. */
int expr_point(const struct expr *expr, size_t at, struct error *err);

/* The length of the number that @text starts with, or 0. */
size_t expr_scan_number(const char *text, double *value);
