// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "metric/listing.h"

#include <ctype.h>
#include <string.h>
#include <unistr.h>

#include "util/text.h"

/* Prints one indented line, however long and whatever @raw holds. */
static void print_detail(FILE *out, const char *label, const char *raw)
{
	if (!raw || !*raw)
		return;
	fprintf(out, "    %s", label);
	for (size_t length; *raw; raw += length) {
		char character[5] = "", clean[32];

		length = MAX(u8_strmblen((const uint8_t *)raw), 1);
		memcpy(character, isspace((unsigned char)*raw) ? " " : raw, length);
		fputs(text_chars(text_escape(character, TEXT_MESSAGE, clean, sizeof(clean))), out);
	}
	fputc('\n', out);
}

static bool is_lacking(const struct expr_name *name)
{
	return !name->dead && name->variable < 0 && (!name->metric || name->metric->lacks);
}

static void print_names(FILE *out, const char *label, const struct expr *expr, bool only_lacking)
{
	struct hashset seen = { 0 };
	bool any = false;

	for (size_t i = 0; i < expr->name_count; i++) {
		const struct expr_name *name = &expr->names[i];

		/* Without memory a name is merely repeated. */
		if ((only_lacking && !is_lacking(name)) ||
		    hashset_mark(&seen, name_hash(name->text, 0)) > 0)
			continue;
		fprintf(out, "%s %s", any ? "" : label, name->text);
		any = true;
	}
	if (any)
		fputc('\n', out);
	hashset_clear(&seen, NULL);
}

static void print_metric(FILE *out, const struct catalog *catalog, const struct metric *metric)
{
	const char *unit = text_chars(metric->column.unit);

	fprintf(out, "%s", metric->shown);
	if (metric->broken == metric)
		fputs("  [unavailable: its definition has a mistake]", out);
	else if (metric->broken)
		fprintf(out, "  [unavailable: needs %s, which has a mistake]",
			metric->broken->shown);
	else if (metric->lacks)
		fputs("  [unavailable: needs counters that memlens lacks]", out);
	else if (catalog_find(catalog, metric->name) != metric)
		fputs("  [hidden by another of this name]", out);
	fputc('\n', out);
	print_detail(out, "", metric->description);
	print_detail(out, "formula:   ", metric->expr.text);
	if (metric->flaw)
		print_detail(out,
			     "mistake:   ", strndupa(metric->flaw, strcspn(metric->flaw, "\n")));
	if (*unit || metric->scale != 1)
		fprintf(out, "    scale:     %g%s%s\n", metric->scale, *unit ? " " : "", unit);
	print_detail(out, "threshold: ",
		     metric->threshold_flaw ? "(does not parse)" : metric->threshold.text);
	print_detail(out, "groups:    ", metric->groups);
	print_detail(out, "pmu:       ", metric->pmu);
	print_names(out, "    needs:    ", &metric->expr, false);
	print_names(out, "    lacks:    ", &metric->expr, true);
}

void catalog_list(const struct catalog *catalog, FILE *out)
{
	const char *origin = NULL;
	char clean[4096];

	for (size_t i = 0; i < catalog->count; i++) {
		const struct metric *metric = catalog->metrics[i];

		if (metric->origin != origin)
			fprintf(out, "%s# %s\n", origin ? "\n" : "",
				text_chars(text_escape(metric->origin, TEXT_MESSAGE, clean,
						       sizeof(clean))));
		origin = metric->origin;
		print_metric(out, catalog, metric);
	}
}
