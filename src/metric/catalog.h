/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Every metric that is defined, and how they refer to each other. */
#pragma once

#include <stdio.h>

#include "metric/expr.h"
#include "util/hashset.h"
#include "util/text.h"

#define MAX_METRIC_NAME 255

extern const char builtin_origin[];

/* A metric as it was written. Fields other than the first three may be NULL. */
struct definition {
	const char *origin; /* lasts as long as the catalog, and is one pointer for one file */
	const char *name, *expression;
	const char *threshold, *scale_unit, *groups, *pmu, *description;
	const char *mistyped; /* a member of its entry that is no string */
	bool typed;	      /* on the command line, where a mistake is wrong usage */
};

struct metric_column {
	const struct text *name;
	const struct text *unit; /* "" if none */
};

struct metric {
	const char *origin;
	bool typed;
	char *name;
	struct metric_column column;
	const char *shown;		  /* the name of .column, for messages */
	char *groups, *pmu, *description; /* "" if none */
	double scale;
	struct expr expr, threshold;
	const char *lacks; /* a counter that it needs, directly or not, and we do not have */
	const struct metric *broken; /* itself or one that it needs, if that has a .flaw */
	char *flaw;		     /* what is wrong with its definition */
	int flaw_code;
	char *threshold_flaw; /* why its threshold does not parse */
	int index;	      /* among the columns; -1 if it has none */

	/* Walks over references keep their state here: with no cycle, none meets a metric twice. */
	struct metric *caller;
	size_t checked_names;
	unsigned int depth;
	enum { METRIC_NEW, METRIC_OPEN, METRIC_CHECKED } state;
	uint64_t row; /* for which .value was computed */
	double value;
};

/* All zero is an empty catalog. */
struct catalog {
	struct metric **metrics;
	size_t count, capacity;
	struct hashset by_name, by_name_and_pmu;
	struct literals literals;
};

void catalog_release(struct catalog *catalog);

/*
 * A name means its first definition in the last origin that has one. A mistake fails only if it
 * was typed: in a file it leaves the metric .broken.
 */
int catalog_define(struct catalog *catalog, const struct definition *definition, struct error *err);
struct metric *catalog_find(const struct catalog *catalog, const char *name);

/* Resolves the names of the metrics defined so far; cycles and deep chains become .broken. */
int catalog_link(struct catalog *catalog, struct error *err);

/* Says why @metric is .broken, and returns the code for it. */
int metric_explain(const struct metric *metric, struct error *err);

/* Says that @name is unknown, and which one is nearest. @user, if any, is never offered. */
void catalog_suggest(const struct catalog *catalog, const char *name, const struct metric *user,
		     struct error *err);

/* A hash of @name that ignores letter case. */
uint64_t name_hash(const char *name, uint64_t seed);

/* Copies the known name nearest to @name, other than @user's, and returns how far off it is. */
size_t catalog_nearest(const struct catalog *catalog, const char *name, const struct metric *user,
		       char nearest[MAX_METRIC_NAME + 1]);
