// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The samples of a row are taken to arrive as a Poisson process. If both sides have the same rate
 * R, and one sample adds S to the rate that a side shows, that side's variance is R * S.
 */
#include "view/noise.h"

#include <math.h>

/* Chance passes this in 3 rows of 1,000. A table has hundreds, so 2 would not do. */
#define STANDARD_ERRORS 3
#define RAM_CYCLES 300

/*
 * A few slow loads carry much of a weighted cost, and vary more than the mean latency suggests.
 * Logs keep no single latencies, so whatever L1 and L2 did not serve counts as that slow.
 */
static double cost_of_sample(const struct tally *tally, const struct event *event)
{
	const double *cache = tally->bucket[GROUP_CACHE];
	double mean = tally->cost / tally->samples, slow;

	if (!event->weighted || tally->cost <= tally->period)
		return mean;
	slow = 1 - (cache[CACHE_L1] + cache[CACHE_L2]) / tally->cost;
	return fmax(mean, slow * RAM_CYCLES * tally->period / tally->samples);
}

static double rate_of_sample(struct observed side)
{
	const struct tally *tally = side.row->samples > 0 ? side.row : hist_total(side.dump->hist);

	return cost_of_sample(tally, &side.dump->event) / side.seconds;
}

bool noise_explains(struct observed before, struct observed after)
{
	double change, common, first, second;

	if (!before.dump || !after.dump)
		return false;
	change = fabs(after.row->cost / after.seconds - before.row->cost / before.seconds);
	common = (before.row->cost + after.row->cost) / (before.seconds + after.seconds);
	first = rate_of_sample(before);
	second = rate_of_sample(after);
	/* One sample is allowed for, or a short window would make news of every rare row. */
	return change - fmax(first, second) <= STANDARD_ERRORS * sqrt(common * (first + second));
}
