// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* memlens list */
#include <strings.h>

#include "cli/commands.h"
#include "util/text.h"

static int list_keys(const struct options *options, struct error *err)
{
	view_list_keys(stdout);
	return 0;
}

static int list_fields(const struct options *options, struct error *err)
{
	view_list_fields(stdout);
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
	metrics_list(metrics, stdout);
	metrics_free(metrics);
	return 0;
}

static const struct topic {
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
