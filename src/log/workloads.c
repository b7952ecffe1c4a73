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

static const char *key_of(json_t *workload, int index)
{
	return json_string_value(
		json_object_get(json_object_get(workload, LOG_KEYS), key_name(index)));
}

/* NULL if it is absent. */
static json_t *usage_of(json_t *workload, enum usage_field field)
{
	json_t *value =
		json_object_get(json_object_get(workload, LOG_USAGE), usage_descs[field].name);

	return json_is_null(value) ? NULL : value;
}

const char *logged_workloads_check(json_t *list)
{
	struct tally tally;

	if (list && !json_is_null(list) && !json_is_array(list))
		return "its workloads are no list";
	for (size_t n = 0; n < json_array_size(list); n++) {
		json_t *workload = json_array_get(list, n);
		bool valid = read_tally(workload, &tally);

		for (int i = 0; i < WORKLOAD_KEY_COUNT; i++)
			if (!key_of(workload, i))
				return "a workload lacks its cgroup, container or pod";
		for (int field = 0; field < USAGE_COUNT; field++)
			valid &= !usage_of(workload, field) || is_count(usage_of(workload, field));
		if (!valid)
			return "a workload's count is missing or negative";
	}
	return NULL;
}

int logged_workloads_add(json_t *list, double seconds, struct workloads *workloads)
{
	for (size_t n = 0; n < json_array_size(list); n++) {
		json_t *workload = json_array_get(list, n);
		const struct text *keys[WORKLOAD_KEY_COUNT];
		char texts[WORKLOAD_KEY_COUNT][KEY_BYTES];
		struct workload_row *row;
		struct tally tally;

		for (int i = 0; i < WORKLOAD_KEY_COUNT; i++)
			keys[i] =
				text_escape(key_of(workload, i), TEXT_MESSAGE, texts[i], KEY_BYTES);
		row = workloads_get(workloads, keys);
		if (!row)
			return -ENOMEM;
		read_tally(workload, &tally);
		tally_add(&row->tally, &tally);
		for (int field = 0; field < USAGE_COUNT; field++)
			if (usage_of(workload, field))
				usage_add(&row->usage, field,
					  json_number_value(usage_of(workload, field)), seconds);
	}
	return 0;
}
