// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "view/regroup.h"

#include <stdlib.h>
#include <string.h>

#include "view/field.h"

int regroup_check(unsigned int keys, unsigned int available, struct error *err)
{
	if (keys & ~available)
		return fail_usage(
			err, "These samples lack the key %s; it must be in -s when they are taken.",
			key_descs[__builtin_ctz(keys & ~available)].name);
	return 0;
}

/* Copies either the keys of @from or those of its values that make sense with @keys. */
static void copy_fields(struct field_list *to, const struct field_list *from, bool keys_only,
			unsigned int keys)
{
	for (size_t i = 0; i < from->count && to->count < MAX_FIELDS; i++)
		if ((from->at[i].kind == FIELD_KEY) == keys_only &&
		    (!field_descs[from->at[i].kind].of_line || keys & KEY_BIT(KEY_CACHELINE)))
			to->at[to->count++] = from->at[i];
}

static struct view *combine(const struct view *values, const struct view *keys)
{
	struct view *view = malloc(sizeof(*view));

	if (!view)
		return NULL;
	*view = *values;
	view->keys = keys->keys;
	view->hierarchy = keys->hierarchy;
	view->level_count = keys->level_count;
	memcpy(view->levels, keys->levels, sizeof(view->levels));
	view->fields.count = view->order.count = 0;
	copy_fields(&view->fields, &values->fields, false, view->keys);
	copy_fields(&view->fields, &keys->fields, true, view->keys);
	copy_fields(&view->order, &values->order, false, view->keys);
	view->chronological = keys->chronological && !view->order.count;
	if (view->chronological)
		view->order = keys->order;
	return view;
}

int view_regroup(const struct view *from, const char *keys, bool hierarchy, unsigned int available,
		 struct view **out, struct error *err)
{
	const struct view_options options = { .sort = keys, .hierarchy = hierarchy };
	struct view *parsed = NULL;
	int ret = view_new(&options, &parsed, err) ?: regroup_check(parsed->keys, available, err);

	if (!ret && parsed->order.count && !parsed->chronological)
		ret = fail_usage(err, "Only keys make rows. To sort by a value, press < or >.");
	if (!ret && !(*out = combine(from, parsed)))
		ret = fail_memory(err);
	view_free(parsed);
	return ret;
}
