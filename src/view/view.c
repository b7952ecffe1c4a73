// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "view/view.h"

#include <string.h>
#include <strings.h>

#include "view/field.h"

#define DEFAULT_KEYS "comm,dso,sym"
#define DEFAULT_VALUES "overhead,samples,op,level,cache,memory,snoop,dtlb"
#define CONTENTION_KEYS "cacheline,{data_offset,data_member,sym,srcline,app_line}"
#define FIRST_CONTENTION_KEYS "cacheline,{data_offset,data_member,sym,srcline}"
#define DETAIL_KEYS \
	"cgroup,container,pod,comm,dso,sym,symoff,srcline,inlined,data_type,data_field,code_address"
#define DETAIL_TOP 5000
#define LONGEST_NAME 255

/* The parts of one list, -s or -F. */
struct list {
	struct field_list fields;
	unsigned int keys, levels[KEY_COUNT], level_count;
};

struct list_parser {
	const char *option;
	struct metrics *metrics;
	struct error *err;
	bool builtin; /* the list is ours, so its names are no metrics */
};

/* Naming a field twice is naming it once. */
static int add_field(struct field_list *list, struct field field, struct error *err)
{
	if (fields_have(list, field))
		return 0;
	if (list->count == MAX_FIELDS)
		return fail_usage(err, "a table has at most %d fields; ask for fewer", MAX_FIELDS);
	list->at[list->count++] = field;
	return 0;
}

static int unknown_name(const struct list_parser *parser, const char *name)
{
	struct suggestion nearest = { name };

	for (int key = 0; key < KEY_PUBLIC_COUNT; key++)
		suggestion_offer(&nearest, key_descs[key].name);
	for (int key = 0; key < KEY_PUBLIC_COUNT; key++)
		if (key_descs[key].alias)
			suggestion_offer(&nearest, key_descs[key].alias);
	for (int kind = 0; kind < FIELD_NAMED_COUNT; kind++)
		suggestion_offer(&nearest, field_descs[kind].name);
	for (int group = 0; group < GROUP_COUNT; group++)
		suggestion_offer(&nearest, group_descs[group].name);
	metrics_suggest(parser->metrics, &nearest);
	return fail_usage(
		parser->err,
		"%s: unknown key or field '%s'; did you mean '%s'? `memlens list` shows them all",
		parser->option, name, nearest.best);
}

/* GROUP.BUCKET. -ENOENT if @name does not start with a group and a dot. */
static int find_bucket(const struct list_parser *parser, const char *name, struct field *field)
{
	struct suggestion nearest = { name };
	int group = group_take(&nearest.typed), bucket;

	if (group < 0)
		return group;
	bucket = bucket_find(group, nearest.typed);
	if (bucket >= 0) {
		*field = (struct field){ FIELD_BUCKET, group, bucket };
		return 0;
	}
	for (unsigned int i = 0; i < group_descs[group].count; i++)
		suggestion_offer(&nearest, group_descs[group].buckets[i].name);
	return fail_usage(parser->err, "%s: unknown bucket '%s'; did you mean '%s.%s'?",
			  parser->option, name, group_descs[group].name, nearest.best);
}

/* A field, key or group. */
static bool find_builtin(const char *name, struct field *field)
{
	int found;

	for (int kind = 0; kind < FIELD_NAMED_COUNT; kind++) {
		const struct field_desc *desc = &field_descs[kind];

		*field = (struct field){ kind };
		if (!strcasecmp(name, desc->name) ||
		    (desc->alias && !strcasecmp(name, desc->alias)))
			return true;
	}
	found = key_find(name);
	*field = (struct field){ FIELD_KEY, found };
	if (found >= 0)
		return true;
	found = group_find(name);
	*field = (struct field){ FIELD_GROUP, found };
	return found >= 0;
}

static int find_field(const struct list_parser *parser, const char *name, struct field *field)
{
	bool builtin = find_builtin(name, field);
	int found = builtin && (parser->builtin || name_is_reserved(name)) ?
			    -ENOENT :
			    metrics_select(parser->metrics, name, parser->err);

	if (found != -ENOENT) {
		*field = (struct field){ FIELD_METRIC, found };
		return MIN(found, 0);
	}
	found = builtin ? 0 : find_bucket(parser, name, field);
	return found == -ENOENT ? unknown_name(parser, name) : found;
}

/* Puts the keys that are new to @list on a level of their own. */
static void add_level(struct list *list, unsigned int keys)
{
	if (keys & ~list->keys)
		list->levels[list->level_count++] = keys & ~list->keys;
	list->keys |= keys;
}

/* Reads the name at *@at, if there is one. A key goes to *@level too. */
static int parse_name(const struct list_parser *parser, const char **at, bool in_braces,
		      struct list *list, unsigned int *level)
{
	size_t length = strcspn(*at, ",{} \t\r\n");
	char name[LONGEST_NAME + 1];
	struct field field;
	int ret;

	if (length > LONGEST_NAME)
		return fail_usage(parser->err, "%s: a name is longer than %d bytes", parser->option,
				  LONGEST_NAME);
	memcpy(name, *at, length);
	name[length] = '\0';
	*at += length;
	ret = find_field(parser, name, &field);
	if (ret)
		return ret;
	if (field.kind == FIELD_KEY)
		*level |= KEY_BIT(field.index);
	else if (in_braces)
		return fail_usage(
			parser->err,
			"%s: braces put keys on one level, and '%s' is a value, which every level shows; move it out of them",
			parser->option, name);
	return add_field(&list->fields, field, parser->err);
}

static int parse_list(const struct list_parser *parser, const char *text, struct list *list)
{
	bool in_braces = false, empty = true;
	unsigned int level = 0;

	for (const char *at = text; *at;) {
		if (*at == '{' || *at == '}') {
			if (in_braces == (*at == '{'))
				goto unbalanced;
			in_braces = *at++ == '{';
		} else if (strchr(", \t\r\n", *at)) {
			at++;
		} else {
			int ret = parse_name(parser, &at, in_braces, list, &level);

			if (ret)
				return ret;
			empty = false;
		}
		if (!in_braces) {
			add_level(list, level);
			level = 0;
		}
	}
	if (in_braces)
		goto unbalanced;
	if (empty)
		return fail_usage(parser->err, "%s names nothing; `memlens list` shows the choices",
				  parser->option);
	return 0;
unbalanced:
	return fail_usage(
		parser->err,
		"%s: braces in '%s' must come in pairs and cannot nest, as in 'comm,{dso,sym}'",
		parser->option, text);
}

/* Whether @text adds to the default, in which case it is moved past the sign. */
static bool adds(const char **text)
{
	if (!*text)
		return true;
	*text += strspn(*text, " \t");
	if (**text != '+')
		return false;
	++*text;
	return true;
}

static int add_fields(struct view *view, const struct field_list *from, bool keys,
		      struct error *err)
{
	int ret = 0;

	for (size_t i = 0; i < from->count && !ret; i++)
		if ((from->at[i].kind == FIELD_KEY) == keys)
			ret = add_field(&view->fields, from->at[i], err);
	return ret;
}

/* The values that were asked for without -F: by -s, by -m, or by the cacheline key. */
static int add_implied_values(struct view *view, struct error *err)
{
	bool of_line = false;
	int ret = 0;

	for (size_t i = 0; i < view->order.count && !ret; i++)
		if (view->order.at[i].kind != FIELD_BUCKET)
			ret = add_field(&view->fields, view->order.at[i], err);
	for (size_t i = 0; i < metrics_count(view->metrics) && !ret; i++)
		ret = add_field(&view->fields, (struct field){ FIELD_METRIC, i }, err);
	for (size_t i = 0; i < view->fields.count && !ret; i++) {
		const struct field_desc *desc = &field_descs[view->fields.at[i].kind];

		if (desc->of_line && !(view->keys & KEY_BIT(KEY_CACHELINE)))
			return fail_usage(err, "'%s' describes a cache line; add the cacheline key",
					  desc->name);
		of_line |= desc->of_line;
	}
	for (int kind = 0; kind < FIELD_NAMED_COUNT && !ret; kind++)
		if (field_descs[kind].of_line && !of_line && view->keys & KEY_BIT(KEY_CACHELINE))
			ret = add_field(&view->fields, (struct field){ kind }, err);
	return ret;
}

static int set_order(struct view *view, const struct field_list *sort, struct error *err)
{
	for (size_t i = 0; i < sort->count; i++) {
		struct field field = sort->at[i];

		if (field.kind == FIELD_GROUP) {
			const struct group_desc *desc = &group_descs[field.index];

			return fail_usage(
				err,
				"--sort: '%s' is a group of columns, not a key; show it with -F +%s, or sort by one bucket, such as %s.%s",
				desc->name, desc->name, desc->name, desc->buckets[0].name);
		}
		if (field.kind != FIELD_KEY)
			view->order.at[view->order.count++] = field;
	}
	return 0;
}

/* Unless values order the rows, each series of a time line runs from early to late. */
static void order_by_time(struct view *view)
{
	if (view->order.count || !(view->keys & KEY_BIT(KEY_TIME)))
		return;
	view->chronological = true;
	for (const struct field *field = view->fields.at;; field++) {
		if (field->kind == FIELD_KEY)
			view->order.at[view->order.count++] = *field;
		if (field_equal(*field, (struct field){ FIELD_KEY, KEY_TIME }))
			return;
	}
}

/* Levels follow -s, and then -F. */
static void set_levels(struct view *view, const struct list *const lists[], size_t count)
{
	struct list all = { 0 };

	for (size_t i = 0; i < count; i++)
		for (unsigned int level = 0; level < lists[i]->level_count; level++)
			add_level(&all, lists[i]->levels[level]);
	view->keys = view->levels[0] = all.keys;
	view->level_count = 1;
	if (view->hierarchy && all.keys) {
		memcpy(view->levels, all.levels, sizeof(all.levels));
		view->level_count = all.level_count;
	}
}

/* Columns stand as -F has them. Its last keys stay last, so values that it implies go before. */
static int set_fields(struct view *view, const struct list *const lists[3], bool as_typed,
		      struct error *err)
{
	const struct field_list *typed = &lists[2]->fields;
	size_t values_end = fields_values_end(typed);
	int ret = add_fields(view, &lists[0]->fields, false, err);

	for (size_t i = 0; i < values_end && !ret; i++) {
		if (typed->at[i].kind == FIELD_GROUP)
			view->named_groups |= GROUP_BIT(typed->at[i].index);
		if (typed->at[i].kind < FIELD_NAMED_COUNT || typed->at[i].kind == FIELD_METRIC)
			view->named.at[view->named.count++] = typed->at[i];
		if (as_typed || typed->at[i].kind != FIELD_KEY)
			ret = add_field(&view->fields, typed->at[i], err);
	}
	ret = ret ?: add_implied_values(view, err);
	if (as_typed)
		ret = ret ?: add_fields(view, typed, true, err);
	for (int i = 0; i < 3 && !ret; i++)
		ret = add_fields(view, &lists[i]->fields, true, err);
	return ret;
}

static int parse_lists(struct view *view, const struct view_options *options, struct error *err)
{
	struct list_parser by_sort = { "--sort", view->metrics, err };
	struct list_parser by_fields = { "--fields", view->metrics, err };
	struct list defaults = { 0 }, sort = { 0 }, fields = { 0 };
	const struct list *const lists[] = { &defaults, &sort, &fields };
	const char *sort_text = options->sort, *fields_text = options->fields, *keys = NULL;
	bool sort_adds = adds(&sort_text), fields_add = adds(&fields_text);
	int ret = sort_text ? parse_list(&by_sort, sort_text, &sort) : 0;

	if (!ret && fields_text)
		ret = parse_list(&by_fields, fields_text, &fields);
	if (ret)
		return ret;
	if ((sort_text && sort_adds) || (!sort.keys && fields_add))
		keys = options->contention ? CONTENTION_KEYS : DEFAULT_KEYS;
	else if (options->contention && !((sort.keys | fields.keys) & KEY_BIT(KEY_CACHELINE)))
		keys = sort.keys || fields.keys ? key_descs[KEY_CACHELINE].name : CONTENTION_KEYS;
	if (keys && options->without_app_line && !strcmp(keys, CONTENTION_KEYS))
		keys = FIRST_CONTENTION_KEYS;
	if (options->detail)
		keys = DETAIL_KEYS;
	by_sort.builtin = by_fields.builtin = true;
	if (keys)
		ret = parse_list(&by_sort, keys, &defaults);
	if (!ret && fields_add)
		ret = parse_list(&by_fields, DEFAULT_VALUES, &defaults);
	set_levels(view, lists, ARRAY_SIZE(lists));
	ret = ret ?: set_order(view, &sort.fields, err);
	return ret ?: set_fields(view, lists, !fields_add && !view->hierarchy, err);
}

/* Two columns of one name would let a reader take either for the other. */
static int check_metric_names(const struct view *view, const char *taken, struct error *err)
{
	for (size_t i = 0; i < metrics_count(view->metrics); i++) {
		const char *name = text_chars(metrics_column(view->metrics, i)->name);

		/* `-m cost` can only be that very number. */
		if (variable_find(name) < 0 && (name_is_reserved(name) || word_in(taken, name)))
			return fail_usage(
				err,
				"metric '%s' has the name of another column; give it one of its own",
				name);
	}
	return 0;
}

int view_new(const struct view_options *options, struct view **out, struct error *err)
{
	size_t top = options->detail && options->default_top ? DETAIL_TOP : options->default_top;
	struct view *view;
	int ret;

	if (options->detail && options->contention)
		return fail_usage(err,
				  "--detail and --contention both choose the keys; give only one");
	view = malloc(sizeof(*view));
	if (!view)
		return fail_memory(err);
	*view = (struct view){
		.top = options->top >= 0 ? (size_t)options->top : top,
		.percent_limit = MAX(options->percent_limit, 0),
		.hierarchy = options->hierarchy || options->contention,
		.breakdown_total = options->breakdown_total,
		.color = options->color,
		.stacks = options->call_graph,
		.quantum_ns = options->quantum_ns,
		.contended_only = options->contention,
		.details = (options->call_graph ? BIT(DETAIL_STACKS) : 0) |
			   (options->instructions ? BIT(DETAIL_INSTRUCTIONS) : 0),
	};
	ret = metrics_new(&options->metrics, &view->metrics, err);
	ret = ret ?: parse_lists(view, options, err);
	ret = ret ?: check_metric_names(view, options->taken_names ?: "", err);
	for (size_t i = 0; i < options->where_count && !ret; i++)
		ret = where_add(&view->where, options->where[i], err);
	/* A chosen quantum grows as the input is read, and with it what a pattern would match. */
	if (!ret && view->where.keys & KEY_BIT(KEY_TIME) && !view->quantum_ns)
		ret = fail_usage(
			err,
			"--where tests the time at which a row starts, so it needs --time-quantum; or choose times with --since and --until");
	if (ret) {
		view_free(view);
		return ret;
	}
	order_by_time(view);
	*out = view;
	return 0;
}

void view_free(struct view *view)
{
	if (!view)
		return;
	metrics_free(view->metrics);
	where_release(&view->where);
	free(view);
}

int view_check_quantum(const struct view *view, struct error *err)
{
	if (view->quantum_ns && !(view_shape(view).keys & KEY_BIT(KEY_TIME)))
		return fail_usage(
			err,
			"--time-quantum needs the key 'time'; add it to -s, as in -s time,sym, or leave the option out");
	return 0;
}

struct hist_shape view_shape(const struct view *view)
{
	return (struct hist_shape){ view->keys | view->where.keys, view->details, &view->where,
				    view->where.keys & ~view->keys, view->quantum_ns };
}
