// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Takes the input as a metric file and as -m arguments, one a line; then lists and evaluates. */
#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "metric/listing.h"
#include "metric/metrics.h"

#define MAX_ASKED 16

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void exercise(const struct metric_options *options)
{
	const struct tally tally = { 2, 3, 5, .bucket[GROUP_OP][OP_LOAD] = 5 };
	const struct event event = { .measured = GROUP_BIT(GROUP_OP), .weighted = true };
	const struct metric_row row = { &tally, &tally, &event, 1 };
	struct metric_value *values;
	struct error err = { "" };
	struct metrics *metrics;
	size_t count;
	FILE *out;

	if (metrics_new(options, &metrics, &err)) {
		assert(err.text[0]);
		return;
	}
	out = fopen("/dev/null", "w");
	catalog_list(metrics_catalog(metrics), out);
	fclose(out);
	count = metrics_count(metrics);
	values = calloc(2 * count + 1, sizeof(*values));
	metrics_evaluate(metrics, &row, values);
	metrics_evaluate(metrics, &row, values + count);
	for (const struct metric_value *value = values; value < values + count; value++) {
		assert(!isinf(value->value));
		assert(isnan(value->value) ? isnan(value[count].value) :
					     value->value == value[count].value);
	}
	free(values);
	metrics_free(metrics);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size), *rest = text, *asked[MAX_ASKED];
	int fd = memfd_create("metrics", 0);
	size_t count = 0;
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (write(fd, data, size) == (ssize_t)size)
		exercise(&(struct metric_options){ .files = (char *[]){ path }, .file_count = 1 });
	close(fd);
	while (rest && *rest && count < MAX_ASKED)
		asked[count++] = strsep(&rest, "\n");
	exercise(&(struct metric_options){ asked, count });
	free(text);
	return 0;
}
