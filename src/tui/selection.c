// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tui/selection.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "view/regroup.h"

#define KEY_LIST_BYTES 512

/* The first stands for the keys of the command line. */
static const char *const groupings[] = {
	NULL, "comm,pid", "comm,pid,tid", "container,cgroup", "dso", "dso,sym",
};

static int replace_view(struct selection *selection, const char *keys, bool hierarchy,
			unsigned int available, struct error *err)
{
	struct view *view = NULL;
	int ret = keys ? view_regroup(selection->original, keys, hierarchy, available, &view, err) :
			 0;

	if (ret)
		return ret;
	free(selection->regrouped);
	selection->regrouped = view;
	return 0;
}

/* Writes the view's keys as -s takes them, each with a comma after it. Returns the end. */
static char *list_keys(const struct view *view, char buf[KEY_LIST_BYTES])
{
	*buf = '\0';
	for (size_t i = 0; i < view->fields.count; i++)
		if (view->fields.at[i].kind == FIELD_KEY)
			buf = stpcpy(stpcpy(buf, key_descs[view->fields.at[i].index].name), ",");
	return buf;
}

int selection_regroup(struct selection *selection, const char *keys, unsigned int available,
		      struct error *err)
{
	const struct view *view = selection_view(selection);
	char all[2 * KEY_LIST_BYTES];

	keys += strspn(keys, " ");
	if (*keys == '+') {
		snprintf(list_keys(view, all), KEY_LIST_BYTES, "%s", keys + 1);
		keys = all;
	}
	return replace_view(selection, *keys ? keys : NULL, view->hierarchy, available, err);
}

int selection_cycle(struct selection *selection, unsigned int available, struct error *err)
{
	bool changed = selection->regrouped;
	int ret;

	do {
		selection->grouping = (selection->grouping + 1) % ARRAY_SIZE(groupings);
		ret = selection_regroup(selection, groupings[selection->grouping] ?: "", available,
					err);
	} while (ret && ret != -ENOMEM);
	if (!ret && !changed && !selection->regrouped)
		return fail_usage(err,
				  "These samples have no other usual keys. Press R to type some.");
	return ret;
}

int selection_toggle_nesting(struct selection *selection, struct error *err)
{
	const struct view *view = selection_view(selection);
	char keys[KEY_LIST_BYTES];

	list_keys(view, keys);
	if (view->keys == selection->original->keys &&
	    view->hierarchy != selection->original->hierarchy)
		return replace_view(selection, NULL, false, 0, err);
	return replace_view(selection, keys, !view->hierarchy, view->keys, err);
}

static bool is_repeated(const struct selection *selection, const struct condition *condition)
{
	for (size_t i = 0; i < selection->zoom_count; i++) {
		const struct condition *other = selection->zooms[i].conditions;

		if (other->key == condition->key && other->negated == condition->negated &&
		    !strcmp(other->pattern, condition->pattern))
			return true;
	}
	return false;
}

/* Takes over @where. */
static int push(struct selection *selection, struct where *where, struct error *err)
{
	bool repeated = is_repeated(selection, where->conditions);

	if (!repeated && selection->zoom_count < MAX_ZOOMS) {
		selection->zooms[selection->zoom_count++] = *where;
		return 0;
	}
	where_release(where);
	return repeated ? 0 :
			  fail_usage(err, "There are %d conditions already. Esc removes the last.",
				     MAX_ZOOMS);
}

int selection_narrow(struct selection *selection, const char *condition, unsigned int available,
		     struct error *err)
{
	struct where where = { 0 };
	int ret = where_add(&where, condition, err) ?: regroup_check(where.keys, available, err);

	if (!ret)
		return push(selection, &where, err);
	where_release(&where);
	return ret;
}

/* Sets *@best to an entry of @sums, which it fills with the row's cost for each value. */
static int find_costliest(const struct row *row, struct hist *sums, const struct hist_entry **best)
{
	unsigned int keys = hist_keys(sums);
	union value values[KEY_COUNT] = { 0 };
	const struct hist_entry *entry;

	for (size_t i = 0; i < row->entry_count; i++) {
		entry = row->entries[i].entry;
		values[__builtin_ctz(keys)] = hist_entry_key(entry, __builtin_ctz(keys));
		if (hist_add_row(sums, values, hist_entry_tally(entry)))
			return -ENOMEM;
	}
	for (size_t cursor = 0; (entry = hist_next(sums, &cursor));)
		if (!*best || hist_entry_tally(entry)->cost > hist_entry_tally(*best)->cost)
			*best = entry;
	return 0;
}

static int costliest_value(const struct row *row, enum key key, struct where *where,
			   struct error *err)
{
	const struct hist_entry *best = NULL;
	struct hist *sums = NULL;
	int ret = hist_new((struct hist_shape){ KEY_BIT(key) }, &sums) ?:
			  find_costliest(row, sums, &best);

	if (!ret && best)
		ret = where_add_value(where, key, hist_entry_key(best, key));
	hist_free(sums);
	if (ret)
		return fail_memory(err);
	return best ? 0 : fail_usage(err, "That row stands for many. Select another.");
}

int selection_zoom(struct selection *selection, const struct row *row, enum key key,
		   unsigned int available, struct error *err)
{
	bool may_use_cgroup = key == KEY_CONTAINER && available & KEY_BIT(KEY_CGROUP);
	struct where where = { 0 };
	int ret = regroup_check(KEY_BIT(key), available, err) ?:
			  costliest_value(row, key, &where, err);

	if (may_use_cgroup && (ret || !strcmp(where.conditions->pattern, NAME_NONE))) {
		where_release(&where);
		return selection_zoom(selection, row, KEY_CGROUP, available, err);
	}
	ret = ret ?: push(selection, &where, err);
	/* A list of processes, say, would have only one row left. */
	if (ret || !(selection_view(selection)->keys & KEY_BIT(key)))
		return ret;
	selection->grouping = 0;
	return replace_view(selection, NULL, false, 0, err);
}

unsigned int selection_keys(const struct selection *selection)
{
	unsigned int keys = view_shape(selection->original).keys | selection_view(selection)->keys;

	for (size_t i = 0; i < selection->zoom_count; i++)
		keys |= selection->zooms[i].keys;
	return keys;
}

void selection_widen(struct selection *selection)
{
	if (selection->zoom_count)
		where_release(&selection->zooms[--selection->zoom_count]);
}

void selection_release(struct selection *selection)
{
	while (selection->zoom_count)
		selection_widen(selection);
	free(selection->regrouped);
	selection->regrouped = NULL;
}
