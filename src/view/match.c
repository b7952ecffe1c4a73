// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "view/match.h"

#include <string.h>

#include "util/text.h"

#define MAX_CANDIDATES 10

/* From worst to best. */
enum likeness {
	LIKE_NOTHING,
	LIKE_SPELLING,	/* contains it, or is the nearest name */
	LIKE_ELSEWHERE, /* in another object than --dso says */
	LIKE_SHORT,	/* but for its scope, parameters or a compiler's suffix */
	LIKE_EXACT,
};

static enum key name_key(unsigned int keys)
{
	return keys & KEY_BIT(KEY_SYM) ? KEY_SYM : KEY_DATA_TYPE;
}

static struct symbol_name name_of(const struct row *row)
{
	return (struct symbol_name){ text_chars(row_key(row, KEY_DSO).text),
				     text_chars(row_key(row, name_key(row->keys)).text) };
}

static const char *skip_template_arguments(const char *at)
{
	int depth = 0;

	do
		depth += (*at == '<') - (*at == '>');
	while (*++at && depth);
	return at;
}

static bool starts_as(const char *typed, const char *name)
{
	for (; *typed && *name; typed++, name++) {
		if (*typed == ':' && *name == '<')
			name = skip_template_arguments(name);
		if (*typed != *name)
			return false;
	}
	/* A debugger's name has parameters, and ours have none. */
	return *typed ? *typed == '(' : !!strchr("(<.@[", *name);
}

/* As `find` and `Table::find` are for store::Table<int>::find, and `find` for find.constprop.0 */
static bool is_short_for(const char *typed, const char *name)
{
	int depth = 0; /* within parameters, a name is a type's */

	for (const char *at = name; *typed && *at; at++) {
		if (!depth && (at == name || strchr(":./ ", at[-1])) && starts_as(typed, at))
			return true;
		depth += (*at == '(' || *at == '<') - (depth && (*at == ')' || *at == '>'));
	}
	return false;
}

static enum likeness likeness_of(const struct row *row, struct symbol_name wanted,
				 const char *nearest)
{
	struct symbol_name name = name_of(row);
	bool exact = !strcmp(name.sym, wanted.sym);

	if (!exact && !is_short_for(wanted.sym, name.sym))
		return strcasestr(name.sym, wanted.sym) || (nearest && !strcmp(name.sym, nearest)) ?
			       LIKE_SPELLING :
			       LIKE_NOTHING;
	if (wanted.dso && strcmp(name.dso, basename(wanted.dso)))
		return LIKE_ELSEWHERE;
	return exact ? LIKE_EXACT : LIKE_SHORT;
}

static void list_candidate(struct error *err, const struct row *row)
{
	struct symbol_name name = name_of(row);

	error_append(err, "\n  %8.0f samples  %.120s  in %.40s", row->tally.samples, name.sym,
		     name.dso);
}

static void explain(struct error *err, enum key key, struct symbol_name wanted, enum likeness best)
{
	if (best >= LIKE_SHORT)
		error_format(
			err, false,
			"'%.200s' is ambiguous; choose with --dso or the full name:", wanted.sym);
	else if (best == LIKE_ELSEWHERE)
		error_format(err, false,
			     "'%.200s' has no samples in '%.100s'; give --dso one of these:",
			     wanted.sym, wanted.dso);
	else
		error_format(err, false,
			     "no %s '%.200s' has samples; %s:", key == KEY_SYM ? "symbol" : "type",
			     wanted.sym,
			     best == LIKE_SPELLING ? "did you mean one of these" :
						     "these have the most");
}

static int choose(const struct table *table, struct symbol_name wanted, struct symbol_name *found,
		  struct error *err)
{
	const struct row *rows = table->root.children, *end = rows + table->root.child_count;
	struct suggestion nearest = { wanted.sym };
	enum likeness best = LIKE_NOTHING;
	size_t count = 0;

	if (end > rows && end[-1].is_rest)
		end--;
	if (end == rows)
		return fail(err, -ENOENT,
			    "there are no samples, of '%.200s' or of anything; sample for longer",
			    wanted.sym);
	for (const struct row *row = rows; row < end; row++) {
		suggestion_offer(&nearest, name_of(row).sym);
		best = MAX(best, likeness_of(row, wanted, NULL));
	}
	/* A name that has to change in half its letters is no help. */
	if (nearest.distance > strlen(wanted.sym) / 2)
		nearest.best = NULL;
	best = MAX(best, nearest.best ? LIKE_SPELLING : LIKE_NOTHING);
	explain(err, name_key(rows->keys), wanted, best);
	for (const struct row *row = rows; row < end; row++) {
		if (likeness_of(row, wanted, nearest.best) != best)
			continue;
		*found = name_of(row);
		if (count++ < MAX_CANDIDATES)
			list_candidate(err, row);
	}
	if (count > MAX_CANDIDATES && best != LIKE_NOTHING)
		error_append(err, "\n  and %zu more", count - MAX_CANDIDATES);
	return best >= LIKE_SHORT && count == 1 ? 0 : -ENOENT;
}

const struct row *symbol_row(const struct table *table, struct symbol_name name)
{
	for (const struct row *row = row_next(&table->root); row; row = row_next(row))
		if (!row->is_rest && !strcmp(name_of(row).sym, name.sym) &&
		    !strcmp(name_of(row).dso, name.dso))
			return row;
	return NULL;
}

/* Points @name at the profile's own copy of it. */
static void anchor(const struct profile *profile, struct symbol_name *name)
{
	for (size_t i = 0; i < profile->count; i++) {
		const struct hist_entry *entry;

		for (size_t cursor = 0; (entry = hist_next(profile->dumps[i].hist, &cursor));) {
			struct symbol_name own = {
				text_chars(hist_entry_key(entry, KEY_DSO).text),
				text_chars(
					hist_entry_key(entry, name_key(profile->shape.keys)).text)
			};

			if (!strcmp(own.sym, name->sym) && !strcmp(own.dso, name->dso)) {
				*name = own;
				return;
			}
		}
	}
}

int symbol_match(const struct view *view, const struct profile *profile, struct symbol_name wanted,
		 struct symbol_name *found, struct error *err)
{
	/* All events as one, by their samples: that is all that they have in common. */
	const struct field by_samples = { FIELD_SAMPLES };
	const struct table_options options = { .order = &by_samples, .all_rows = true };
	struct table *table = NULL;
	struct dump all = { 0 };
	int ret = hist_new((struct hist_shape){ profile->shape.keys }, &all.hist);

	for (size_t i = 0; !ret && i < profile->count; i++)
		ret = hist_merge(all.hist, profile->dumps[i].hist);
	if (ret || table_new(view, profile, &all, &options, &table))
		ret = fail_memory(err);
	else
		ret = choose(table, wanted, found, err);
	if (!ret)
		anchor(profile, found);
	table_free(table);
	hist_free(all.hist);
	return ret;
}
