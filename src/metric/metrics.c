// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "metric/metrics.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "metric/file.h"
#include "util/array.h"

#define BLANKS " \t\r\n"
#define MAX_SLIP 2U /* letters */

static const char command_line[] = "-m";

struct metrics {
	struct catalog catalog;
	struct metric **columns;
	size_t count, capacity;
	uint64_t row; /* counts the rows, to tell this one's values from stale ones */
};

/* A file's unknown name is taken for a counter, but one this close to a known name is a slip. */
static bool find_slip(const struct catalog *catalog, const struct metric *metric,
		      char nearest[MAX_METRIC_NAME + 1])
{
	return catalog_nearest(catalog, metric->lacks, metric, nearest) <=
	       MIN(MAX_SLIP, strlen(metric->lacks) / 3);
}

static int refuse_lacking(const struct catalog *catalog, const struct metric *metric,
			  struct error *err)
{
	char nearest[MAX_METRIC_NAME + 1];

	error_format(err, true, "metric '%s' needs the counter %.200s, which memlens lacks",
		     metric->shown, metric->lacks);
	if (find_slip(catalog, metric, nearest))
		return fail_usage(err, "%s; did you mean '%s'?", err->text, nearest);
	return fail_usage(err, "%s; `memlens list metrics` marks such metrics", err->text);
}

static bool is_available(const struct metric *metric)
{
	return !metric->broken && !metric->lacks;
}

static int add_column(struct metrics *metrics, struct metric *metric, struct error *err)
{
	if (metric->index >= 0)
		return metric->index;
	if (metric->broken)
		return metric_explain(metric, err);
	if (metric->lacks)
		return refuse_lacking(&metrics->catalog, metric, err);
	if (metric->threshold_flaw) {
		struct error why = { 0 };

		strcpy(why.text, metric->threshold_flaw);
		error_prefix(&why,
			     "warning: %s: ignoring the threshold of metric '%s': ", metric->origin,
			     metric->shown);
		notice_error(&why);
	}
	if (array_reserve(&metrics->columns, &metrics->capacity, metrics->count + 1,
			  sizeof(struct metric *)))
		return fail_memory(err);
	metrics->columns[metrics->count] = metric;
	metric->index = (int)metrics->count++;
	return metric->index;
}

int metrics_select(struct metrics *metrics, const char *name, struct error *err)
{
	struct metric *metric = catalog_find(&metrics->catalog, name);

	return metric ? add_column(metrics, metric, err) : -ENOENT;
}

void metrics_suggest(const struct metrics *metrics, struct suggestion *suggestion)
{
	for (size_t i = 0; i < metrics->catalog.count; i++)
		if (!metrics->catalog.metrics[i]->broken)
			suggestion_offer(suggestion, metrics->catalog.metrics[i]->shown);
}

/* Copies @length bytes without the blanks around them. One byte over the limit is kept. */
static void copy_name(const char *text, size_t length, char name[MAX_METRIC_NAME + 2])
{
	size_t blanks = MIN(strspn(text, BLANKS), length);

	while (length > blanks && strchr(BLANKS, text[length - 1]))
		length--;
	snprintf(name, MAX_METRIC_NAME + 2, "%.*s", (int)(length - blanks), text + blanks);
}

static bool is_name(const char *name)
{
	double number;

	for (const char *at = name; *at; at++)
		if (!isascii(*at) || !(isalnum(*at) || strchr(at == name ? "_" : "_.-", *at)))
			return false;
	return name[expr_scan_number(name, &number)] && strcasecmp(name, "if") &&
	       strcasecmp(name, "else") && strcasecmp(name, "NaN");
}

static int define_typed(struct metrics *metrics, const char *asked, struct error *err)
{
	const char *equals = strchr(asked, '=');
	char name[MAX_METRIC_NAME + 2];
	const struct metric *earlier;

	if (!equals)
		return 0;
	copy_name(asked, equals - asked, name);
	if (!is_name(name))
		return fail_usage(
			err,
			"-m: '%s' cannot name a metric; write NAME=EXPR, with letters, digits and _ in NAME",
			name);
	earlier = catalog_find(&metrics->catalog, name);
	if (earlier && earlier->typed && strcmp(earlier->expr.text, equals + 1))
		return fail_usage(err, "-m: metric '%s' is defined twice; rename one", name);
	return catalog_define(&metrics->catalog,
			      &(struct definition){ command_line, name, equals + 1, .typed = true },
			      err);
}

static bool is_usable(const struct metrics *metrics, const struct metric *metric)
{
	return is_available(metric) && catalog_find(&metrics->catalog, metric->name) == metric;
}

static bool is_in_group(const struct metric *metric, const char *name)
{
	for (const char *at = metric->groups; *at; at += strspn(at, ";")) {
		char group[MAX_METRIC_NAME + 2];
		size_t length = strcspn(at, ";");

		copy_name(at, length, group);
		if (*name && !strcasecmp(group, name))
			return true;
		at += length;
	}
	return false;
}

/* Adds the members that can be computed. If there is none, the last one explains why. */
static int select_group(struct metrics *metrics, const char *name, struct error *err)
{
	struct metric *unavailable = NULL;
	int ret = -ENOENT;

	for (size_t i = 0; i < metrics->catalog.count && (ret >= 0 || ret == -ENOENT); i++) {
		struct metric *metric = metrics->catalog.metrics[i];

		if (!is_in_group(metric, name))
			continue;
		if (is_usable(metrics, metric))
			ret = add_column(metrics, metric, err);
		else if (!is_available(metric))
			unavailable = metric;
	}
	return ret == -ENOENT && unavailable ? add_column(metrics, unavailable, err) : ret;
}

/* @name is a metric, a group of them, or one of a row's own numbers. */
static int select_name(struct metrics *metrics, const char *name, struct error *err)
{
	struct catalog *catalog = &metrics->catalog;
	int ret = metrics_select(metrics, name, err);

	if (ret == -ENOENT)
		ret = select_group(metrics, name, err);
	if (ret != -ENOENT)
		return ret;
	if (variable_find(name) >= 0)
		return catalog_define(catalog, &(struct definition){ command_line, name, name }, err) ?:
			       metrics_select(metrics, name, err);
	catalog_suggest(catalog, name, NULL, err);
	error_prefix(err, "-m: ");
	if (strpbrk(name, "+*/()<>"))
		error_append(err, "\nAn expression needs a name: -m 'NAME=EXPR'");
	return -EINVAL;
}

static int select_asked(struct metrics *metrics, const char *asked, struct error *err)
{
	const char *stops = strchr(asked, '=') ? "=" : ",";
	char name[MAX_METRIC_NAME + 2];
	int ret;

	do {
		size_t length = strcspn(asked, stops);

		copy_name(asked, length, name);
		ret = select_name(metrics, name, err);
		asked += length;
	} while (ret >= 0 && *asked++ == ',');
	return MIN(ret, 0);
}

/* A file shows all that it can, unless -m picked from it. */
static int select_file(struct metrics *metrics, const char *path, struct error *err)
{
	const struct metric *example = NULL, *mistaken = NULL;
	size_t defined = 0, lacking = 0, broken = 0;
	struct error why;
	int ret;

	for (size_t i = 0; i < metrics->count; i++)
		if (metrics->columns[i]->origin == path)
			return 0;
	for (size_t i = 0; i < metrics->catalog.count; i++) {
		struct metric *metric = metrics->catalog.metrics[i];

		if (metric->origin != path)
			continue;
		defined++;
		if (metric->broken && !broken++)
			mistaken = metric;
		if (!metric->broken && metric->lacks && !lacking++)
			example = metric;
		if (is_usable(metrics, metric) && (ret = add_column(metrics, metric, err)) < 0)
			return ret;
	}
	if (!defined)
		notice("%s defines no metric: no entry has both MetricName and MetricExpr", path);
	if (mistaken) {
		metric_explain(mistaken, &why);
		error_prefix(&why,
			     "warning: mistakes leave out %zu of %zu metrics. The first: ", broken,
			     defined);
		notice_error(&why);
	}
	if (example) {
		refuse_lacking(&metrics->catalog, example, &why);
		notice("%s: left out %zu of %zu metrics. The first: %s", path, lacking, defined,
		       why.text);
	}
	return 0;
}

int metrics_new(const struct metric_options *options, struct metrics **out, struct error *err)
{
	struct metrics *metrics = calloc(1, sizeof(*metrics));
	int ret;

	if (!metrics)
		return fail_memory(err);
	ret = metric_file_builtin(&metrics->catalog, err);
	for (size_t i = 0; !ret && i < options->file_count; i++)
		ret = metric_file_read(&metrics->catalog, options->files[i], err);
	for (size_t i = 0; !ret && i < options->asked_count; i++)
		ret = define_typed(metrics, options->asked[i], err);
	ret = ret ?: catalog_link(&metrics->catalog, err);
	for (size_t i = 0; !ret && i < options->asked_count; i++)
		ret = select_asked(metrics, options->asked[i], err);
	for (size_t i = 0; !ret && i < options->file_count; i++)
		ret = select_file(metrics, options->files[i], err);
	if (ret) {
		metrics_free(metrics);
		return ret;
	}
	*out = metrics;
	return 0;
}

void metrics_free(struct metrics *metrics)
{
	if (!metrics)
		return;
	catalog_release(&metrics->catalog);
	free(metrics->columns);
	free(metrics);
}

size_t metrics_count(const struct metrics *metrics)
{
	return metrics->count;
}

const struct metric_column *metrics_column(const struct metrics *metrics, size_t index)
{
	return &metrics->columns[index]->column;
}

/* Runs @expr on to its end, and returns NULL, or to a metric that this row has yet to compute. */
static struct metric *resume(const struct metrics *metrics, const struct metric_row *row,
			     struct expr *expr, double *value)
{
	ssize_t index;

	while ((index = bytecode_run(&expr->code, value)) >= 0) {
		const struct expr_name *name = &expr->names[index];

		if (name->variable >= 0)
			bytecode_supply(&expr->code, variable_value(name->variable, row));
		else if (!name->metric || name->metric->broken)
			bytecode_supply(&expr->code, NAN);
		else if (name->metric->row == metrics->row)
			bytecode_supply(&expr->code, name->metric->value);
		else
			return name->metric;
	}
	return NULL;
}

static double compute(const struct metrics *metrics, const struct metric_row *row,
		      struct metric *metric)
{
	metric->caller = NULL;
	while (metric->row != metrics->row) {
		struct metric *needed = resume(metrics, row, &metric->expr, &metric->value);

		if (needed) {
			needed->caller = metric;
			metric = needed;
			continue;
		}
		metric->row = metrics->row;
		if (metric->caller) {
			bytecode_supply(&metric->caller->expr.code, metric->value);
			metric = metric->caller;
		}
	}
	return metric->value;
}

static bool is_crossed(const struct metrics *metrics, const struct metric_row *row,
		       struct expr *threshold)
{
	struct metric *needed;
	double value = NAN;

	if (!threshold->text)
		return false;
	while ((needed = resume(metrics, row, threshold, &value)))
		bytecode_supply(&threshold->code, compute(metrics, row, needed));
	return !isnan(value) && value != 0;
}

void metrics_evaluate(struct metrics *metrics, const struct metric_row *row,
		      struct metric_value *values)
{
	metrics->row++;
	for (size_t i = 0; i < metrics->count; i++) {
		struct metric *metric = metrics->columns[i];
		/* Adding 0 turns -0 into 0. */
		double value = compute(metrics, row, metric) * metric->scale + 0.0;

		values[i].value = isfinite(value) ? value : NAN;
		values[i].crossed = isfinite(value) && is_crossed(metrics, row, &metric->threshold);
	}
}

const struct catalog *metrics_catalog(const struct metrics *metrics)
{
	return &metrics->catalog;
}
