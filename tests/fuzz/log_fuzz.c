// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Whatever the log, each dump that it yields has groups that sum to their cost. */
#include <assert.h>
#include <math.h>

#include "input.h"
#include "log/log.h"
#include "log/repeats.h"

#define HEAD_BYTES 8

static void check_sums(const struct tally *tally)
{
	for (int group = 0; group < GROUP_COUNT; group++) {
		double sum = 0;

		for (int bucket = 0; bucket < MAX_BUCKETS; bucket++)
			sum += tally->bucket[group][bucket];
		assert(fabs(sum - tally->cost) <= tally->cost * 1e-9);
	}
}

static void add(const struct logged_dump *dump, unsigned int keys)
{
	struct profile *profile;

	if (profile_new((struct hist_shape){ dump->keys & keys, BIT(DETAIL_STACKS) }, &profile))
		return;
	if (logged_dump_add(dump, profile) >= 0)
		check_sums(hist_total(profile->dumps[0].hist));
	profile_free(profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	size_t head = MIN(size, HEAD_BYTES);
	const struct input_file input = { open_input(data + head, size - head), "input", data, head,
					  .since_ns = size % 5 ? 0 : 1767621615 * NS_PER_SECOND };
	struct logged_dump dump;
	struct repeats repeats = { 0 };
	struct log *log = NULL;

	if (!log_new(&input, &log, NULL)) {
		while (log_next(log, &dump, NULL) > 0) {
			repeats_check_dump(&repeats, &dump);
			add(&dump, ~0U);
			add(&dump, KEY_BIT(KEY_HOST));
		}
	}
	repeats_release(&repeats);
	log_free(log);
	close(input.fd);
	return 0;
}
