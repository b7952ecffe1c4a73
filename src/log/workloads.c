// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/workloads.h"

#include <limits.h>
#include <math.h>

/* Any cgroup's path fits, escaped. */
#define KEY_BYTES PATH_MAX

static const char *key_name(int index)
{
	return key_descs[KEY_CGROUP + index].name;
}

void put_workload_keys(json_t **object, const struct workload_row *row)
{
	json_t *keys = json_object();

	for (int i = 0; i < WORKLOAD_KEY_COUNT; i++)
		json_set(&keys, key_name(i), json_text(row->keys[i]));
	json_set(object, LOG_KEYS, keys);
}

static json_t *json_micros(double value)
{
	return json_real(round(value * 1e6) / 1e6);
}

void put_workload_totals(json_t **object, const struct workload_row *row, unsigned int groups)
{
	double share = usage_huge_share(&row->usage);
	json_t *usage = json_object();

	for (int field = 0; field < USAGE_COUNT; field++) {
		const struct usage_desc *desc = &usage_descs[field];
		double value = usage_value(&row->usage, field);

		if (!isnan(value))
			json_set(&usage, desc->name,
				 desc->unit == USAGE_SECONDS ? json_micros(value) :
							       json_count(value));
	}
	if (!isnan(share))
		json_set(&usage, "huge_share", json_micros(share));
	put_tally(object, &row->tally, groups);
	json_set(object, LOG_USAGE, usage);
}

int json_write_workloads(FILE *out, const struct workloads *workloads, unsigned int groups)
{
	struct workload_row **rows = workloads_sorted(workloads);
	int ret = rows ? 0 : -ENOMEM;

	for (size_t i = 0; !ret && rows[i]; i++) {
		json_t *object = json_object();

		put_workload_keys(&object, rows[i]);
		put_workload_totals(&object, rows[i], groups);
		ret = json_print(out, i ? "," : ",\"" LOG_WORKLOADS "\":[", object, 0);
	}
	if (workloads->rows.count)
		fputc(']', out);
	free(rows);
	return ret;
}

static struct json_node *key_of(struct json_node *workload, int index)
{
	return node_get(node_get(workload, LOG_KEYS), key_name(index));
}

/* NULL if it is absent. */
static struct json_node *usage_of(struct json_node *usage, enum usage_field field)
{
	struct json_node *value = node_get(usage, usage_descs[field].name);

	return node_is(value, NODE_NULL) ? NULL : value;
}

const char *logged_workloads_check(struct json_node *list)
{
	if (list && !node_is(list, NODE_NULL) && !node_is(list, NODE_ARRAY))
		return "its workloads are no list";
	for_each_element (workload, list) {
		struct json_node *usage = node_get(workload, LOG_USAGE);
		bool valid = check_tally(workload, &(struct tally_sums){ 0 });

		for (int i = 0; i < WORKLOAD_KEY_COUNT; i++)
			if (!node_is(key_of(workload, i), NODE_STRING))
				return "a workload lacks its cgroup, container or pod";
		for (int field = 0; field < USAGE_COUNT; field++)
			valid &= !usage_of(usage, field) || is_count(usage_of(usage, field));
		if (!valid)
			return "a workload's count is missing or negative";
	}
	return NULL;
}

int logged_workloads_add(struct json_node *list, double seconds, struct workloads *workloads)
{
	for_each_element (workload, list) {
		struct json_node *usage = node_get(workload, LOG_USAGE);
		const struct text *keys[WORKLOAD_KEY_COUNT];
		char texts[WORKLOAD_KEY_COUNT][KEY_BYTES];
		struct workload_row *row;
		struct tally tally;

		for (int i = 0; i < WORKLOAD_KEY_COUNT; i++)
			keys[i] = text_escape(node_string(key_of(workload, i)), TEXT_MESSAGE,
					      texts[i], KEY_BYTES);
		row = workloads_get(workloads, keys);
		if (!row)
			return -ENOMEM;
		read_tally(workload, &tally);
		tally_add(&row->tally, &tally);
		for (int field = 0; field < USAGE_COUNT; field++)
			if (usage_of(usage, field))
				usage_add(&row->usage, field, node_number(usage_of(usage, field)),
					  seconds);
	}
	return 0;
}
