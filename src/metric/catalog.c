// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "metric/catalog.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "metric/variable.h"
#include "util/array.h"
#include "util/text.h"

#define MAX_SHOWN_CYCLE 64

const char builtin_origin[] = "built in";

static void metric_free(struct metric *metric)
{
	expr_release(&metric->expr);
	expr_release(&metric->threshold);
	free(metric->name);
	text_free(metric->column.name);
	text_free(metric->column.unit);
	free(metric->groups);
	free(metric->pmu);
	free(metric->description);
	free(metric->flaw);
	free(metric->threshold_flaw);
	free(metric);
}

void catalog_release(struct catalog *catalog)
{
	for (size_t i = 0; i < catalog->count; i++)
		metric_free(catalog->metrics[i]);
	free(catalog->metrics);
	hashset_clear(&catalog->by_name, NULL);
	hashset_clear(&catalog->by_name_and_pmu, NULL);
}

uint64_t name_hash(const char *name, uint64_t seed)
{
	for (; *name; name++)
		seed = hash_number(seed + tolower((unsigned char)*name));
	return seed;
}

static bool has_name(const void *metric, const void *name)
{
	return !strcasecmp(((const struct metric *)metric)->name, name);
}

struct metric *catalog_find(const struct catalog *catalog, const char *name)
{
	return hashset_find(&catalog->by_name, name_hash(name, 0), has_name, name);
}

static int enter(struct hashset *set, uint64_t hash, struct metric *metric)
{
	struct metric *earlier = hashset_find(set, hash, has_name, metric->name);

	if (earlier && earlier->origin == metric->origin)
		return 0;
	if (earlier)
		hashset_remove(set, hash, earlier);
	return hashset_add(set, hash, metric);
}

/* Puts the metric and its origin before the text of @err. */
static int blame(const struct metric *metric, int code, struct error *err)
{
	if (code == -ENOMEM)
		return code;
	error_prefix(err, "%s: metric '%s': ", metric->origin, metric->shown);
	err->usage = metric->typed;
	return code;
}

/* Keeps the text of @err until somebody asks for the metric. 0 or -ENOMEM. */
static int mark_broken(struct metric *metric, int code, struct error *err)
{
	metric->flaw = code == -ENOMEM ? NULL : strdup(err->text);
	metric->flaw_code = code;
	metric->broken = metric;
	return metric->flaw ? 0 : fail_memory(err);
}

int metric_explain(const struct metric *metric, struct error *err)
{
	const struct metric *broken = metric->broken;

	*err = (struct error){ 0 };
	strcpy(err->text, broken->flaw);
	blame(broken, broken->flaw_code, err);
	if (broken != metric)
		error_prefix(err, "metric '%s' needs '%s': ", metric->shown, broken->shown);
	err->usage |= metric->typed;
	return broken->flaw_code;
}

static const struct text *copy_escaped(const char *raw)
{
	char text[4 * MAX_METRIC_NAME + 1];

	return text_dup(text_escape(raw, TEXT_NAME, text, sizeof(text)));
}

static struct metric *metric_new(const struct definition *definition)
{
	struct metric *metric = calloc(1, sizeof(*metric));
	const char *unit = definition->scale_unit ?: "";

	if (!metric)
		return NULL;
	metric->origin = definition->origin;
	metric->typed = definition->typed;
	metric->index = -1;
	metric->scale = 1;
	unit += strspn(unit, " ");
	unit += expr_scan_number(unit, &metric->scale);
	metric->column.unit = copy_escaped(unit + strspn(unit, " "));
	metric->name = strdup(definition->name);
	metric->column.name = copy_escaped(definition->name);
	metric->shown = text_chars(metric->column.name);
	metric->groups = strdup(definition->groups ?: "");
	metric->pmu = strdup(definition->pmu ?: "");
	metric->description = strdup(definition->description ?: "");
	if (metric->column.unit && metric->name && metric->shown && metric->groups && metric->pmu &&
	    metric->description)
		return metric;
	metric_free(metric);
	return NULL;
}

/* Vendors have published thresholds that perf cannot parse either. 0 or -ENOMEM. */
static int parse_threshold(struct catalog *catalog, struct metric *metric, const char *text)
{
	struct error err;
	int ret = text ? expr_parse(text, &catalog->literals, &metric->threshold, &err) : 0;

	if (!ret || ret == -ENOMEM)
		return ret;
	expr_release(&metric->threshold);
	metric->threshold = (struct expr){ 0 };
	metric->threshold_flaw = strdup(err.text);
	return metric->threshold_flaw ? 0 : -ENOMEM;
}

static int check_name(const struct definition *definition, struct error *err)
{
	const char *name = definition->name;

	if (strlen(name) > MAX_METRIC_NAME)
		return fail(err, -EINVAL, "the name is longer than the limit of %d bytes",
			    MAX_METRIC_NAME);
	if (variable_find(name) >= 0 && name_is_reserved(name) &&
	    strcmp(name, definition->expression))
		return fail(err, -EINVAL,
			    "that already names a row's own number; choose another name");
	return 0;
}

static int parse_formula(struct catalog *catalog, struct metric *metric,
			 const struct definition *definition, struct error *err)
{
	if (definition->mistyped)
		return fail(err, -EINVAL, "%s must be a string; quote it", definition->mistyped);
	return expr_parse(definition->expression, &catalog->literals, &metric->expr, err);
}

int catalog_define(struct catalog *catalog, const struct definition *definition, struct error *err)
{
	struct metric *metric;
	int ret;

	if (array_reserve(&catalog->metrics, &catalog->capacity, catalog->count + 1,
			  sizeof(struct metric *)))
		return fail_memory(err);
	metric = metric_new(definition);
	if (!metric)
		return fail_memory(err);
	catalog->metrics[catalog->count++] = metric;
	ret = check_name(definition, err);
	if (!ret && (enter(&catalog->by_name, name_hash(metric->name, 0), metric) ||
		     enter(&catalog->by_name_and_pmu,
			   name_hash(metric->name, name_hash(metric->pmu, 0)), metric)))
		return fail_memory(err);
	ret = ret ?: parse_formula(catalog, metric, definition, err);
	if (!ret)
		return parse_threshold(catalog, metric, definition->threshold) ? fail_memory(err) :
										 0;
	metric->expr.name_count = 0; /* half a formula needs nothing */
	return metric->typed ? blame(metric, ret, err) : mark_broken(metric, ret, err);
}

/* A hybrid CPU's file defines a name once for each kind of core, and each means its own. */
static struct metric *find_for(const struct catalog *catalog, const struct metric *user,
			       const char *name)
{
	struct metric *any = catalog_find(catalog, name);
	struct metric *own = hashset_find(&catalog->by_name_and_pmu,
					  name_hash(name, name_hash(user->pmu, 0)), has_name, name);

	return any && own && own->origin == any->origin ? own : any;
}

size_t catalog_nearest(const struct catalog *catalog, const char *name, const struct metric *user,
		       char nearest[MAX_METRIC_NAME + 1])
{
	struct suggestion suggestion = { .typed = name };
	char variable[MAX_VARIABLE_NAME];
	bool certain = variable_nearest(name, variable);

	suggestion_offer(&suggestion, variable);
	for (size_t i = 0; !certain && i < catalog->count; i++)
		if (catalog->metrics[i] != user && !catalog->metrics[i]->broken)
			suggestion_offer(&suggestion, catalog->metrics[i]->shown);
	snprintf(nearest, MAX_METRIC_NAME + 1, "%s", suggestion.best);
	return certain ? 0 : suggestion.distance;
}

void catalog_suggest(const struct catalog *catalog, const char *name, const struct metric *user,
		     struct error *err)
{
	char nearest[MAX_METRIC_NAME + 1];

	catalog_nearest(catalog, name, user, nearest);
	error_format(err, true,
		     "unknown name '%.80s'; did you mean '%s'? See `memlens list metrics`", name,
		     nearest);
}

static int resolve(struct catalog *catalog, struct metric *metric, struct expr *expr,
		   struct error *err)
{
	for (size_t i = 0; i < expr->name_count; i++) {
		struct expr_name *name = &expr->names[i];

		if (name->variable >= 0 &&
		    (metric->origin == builtin_origin || name_is_reserved(name->text)))
			continue;
		name->metric = find_for(catalog, metric, name->text);
		if (name->variable >= 0 && (!name->metric || name->metric == metric)) {
			name->metric = NULL;
			continue;
		}
		name->variable = -ENOENT;
		/* In a file, any other name is taken for a counter. */
		if (name->metric || !metric->typed || (name->dead && expr->tests_events))
			continue;
		catalog_suggest(catalog, name->text, metric, err);
		return blame(metric, expr_point(expr, name->at, err), err);
	}
	return 0;
}

/* @last refers back to @first, which is among its callers. The path is built from its end. */
static int describe_cycle(const struct metric *first, const struct metric *last, struct error *err)
{
	error_format(err, false, "%s", first->shown);
	for (int shown = 0; last != first && shown < MAX_SHOWN_CYCLE &&
			    strlen(err->text) + strlen(last->shown) < sizeof(err->text) / 2;
	     last = last->caller, shown++)
		error_format(err, false, "%s -> %s", last->shown, err->text);
	return fail(err, -ELOOP, "metrics refer to each other in a cycle: %s -> %s%s", first->shown,
		    last != first ? "... -> " : "", err->text);
}

/* Takes over what stands in the way of @name, which is checked or among the callers. */
static int inherit(struct metric *metric, const struct expr_name *name, struct error *err)
{
	const struct metric *used = name->metric;

	if (!metric->lacks && !name->dead && name->variable < 0)
		metric->lacks = used ? used->lacks : name->text;
	if (!used || metric->broken)
		return 0;
	if (used->state == METRIC_OPEN)
		return mark_broken(metric, describe_cycle(used, metric, err), err);
	if (used->broken) {
		metric->broken = name->dead ? NULL : used->broken;
		return 0;
	}
	metric->depth = MAX(metric->depth, used->depth + 1);
	if (metric->depth <= MAX_NESTING)
		return 0;
	error_format(err, false,
		     "nesting of metrics is deeper than the limit of %d; shorten the chain",
		     MAX_NESTING);
	return mark_broken(metric, -ELOOP, err);
}

/* Walks depth first from @metric, and learns on the way back what each metric lacks. */
static int check(struct metric *metric, struct error *err)
{
	while (metric) {
		const struct expr_name *name;
		struct metric *used;

		metric->state = METRIC_OPEN;
		if (metric->checked_names == metric->expr.name_count) {
			metric->state = METRIC_CHECKED;
			metric = metric->caller;
			continue;
		}
		name = &metric->expr.names[metric->checked_names];
		used = name->metric;
		if (used && used->state == METRIC_NEW) {
			used->caller = metric;
			metric = used;
			continue;
		}
		metric->checked_names++;
		if (inherit(metric, name, err))
			return -ENOMEM;
	}
	return 0;
}

int catalog_link(struct catalog *catalog, struct error *err)
{
	int ret = 0;

	for (size_t i = 0; !ret && i < catalog->count; i++) {
		struct metric *metric = catalog->metrics[i];

		if (metric->state == METRIC_NEW)
			ret = resolve(catalog, metric, &metric->expr, err) ?:
				      resolve(catalog, metric, &metric->threshold, err);
	}
	for (size_t i = 0; !ret && i < catalog->count; i++)
		if (catalog->metrics[i]->state == METRIC_NEW)
			ret = check(catalog->metrics[i], err);
	return ret;
}
