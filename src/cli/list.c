// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* memlens list */
#include <strings.h>

#include "cli/command.h"
#include "metric/listing.h"
#include "util/text.h"
#include "view/field.h"

static void list_name(const char *name, const char *alias, const char *help)
{
	printf("  %-12s  %s", name, help);
	if (alias)
		printf(" (also %s)", alias);
	putchar('\n');
}

static int list_keys(const struct options *options, struct error *err)
{
	puts("Keys, for -s and -F:");
	for (int key = 0; key < KEY_PUBLIC_COUNT; key++)
		list_name(key_descs[key].name, key_descs[key].alias, key_descs[key].help);
	return 0;
}

static int list_fields(const struct options *options, struct error *err)
{
	puts("Fields, for -F; in -s, all but whole groups order the rows:");
	for (int kind = 0; kind < FIELD_NAMED_COUNT; kind++)
		list_name(field_descs[kind].name, field_descs[kind].alias, field_descs[kind].help);
	for (int group = 0; group < GROUP_COUNT; group++) {
		const struct group_desc *desc = &group_descs[group];

		list_name(desc->name, NULL, desc->help);
		printf("%15s", "");
		for (unsigned int bucket = 0; bucket < desc->count; bucket++)
			printf(" %s.%s", desc->name, desc->buckets[bucket].name);
		putchar('\n');
	}
	return 0;
}

static int list_metrics(const struct options *options, struct error *err)
{
	struct metrics *metrics;
	int ret = metrics_new(&options->view.metrics, &metrics, err);

	if (ret)
		return ret;
	if (!options->operand_count)
		puts("Metrics, for -m:");
	catalog_list(metrics_catalog(metrics), stdout);
	metrics_free(metrics);
	return 0;
}

static const struct list_topic {
	const char *name;
	int (*print)(const struct options *options, struct error *err);
} topics[] = {
	{ "keys", list_keys },
	{ "fields", list_fields },
	{ "metrics", list_metrics },
};

static int list(const struct options *options, struct error *err)
{
	struct suggestion nearest = { 0 };
	int ret = 0;

	if (!options->operand_count) {
		for (size_t i = 0; !ret && i < ARRAY_SIZE(topics); i++) {
			if (i)
				putchar('\n');
			ret = topics[i].print(options, err);
		}
		return ret;
	}
	nearest.typed = options->operands[0];
	for (size_t i = 0; i < ARRAY_SIZE(topics); i++) {
		if (!strcasecmp(nearest.typed, topics[i].name))
			return topics[i].print(options, err);
		suggestion_offer(&nearest, topics[i].name);
	}
	return fail_usage(err, "cannot list '%s'; did you mean '%s'?", nearest.typed, nearest.best);
}

const struct command list_command = {
	.name = "list",
	.operands = "[keys|fields|metrics]",
	.summary = "name the keys, fields and metrics",
	.option_sets = OPTIONS_METRICS,
	.max_operands = 1,
	.run = list,
};
