// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/budget.h"

#define WINDOW_NS (900 * NS_PER_MS)
/* Loading a large program's symbols takes one window, and is no reason to sample less. */
#define WINDOWS_TO_LOWER 3
#define RAISE_AFTER_NS (30 * NS_PER_SECOND)
/* Doubling the rate must still leave us under the limit, or it would swing. */
#define RAISE_BELOW 0.4
#define LOWEST_FREQ 10.0

bool budget_update(struct budget *budget, uint64_t now, uint64_t used, unsigned int cpus)
{
	double before = budget->freq, lowest = MIN(LOWEST_FREQ, budget->asked_freq);

	if (!budget->limit || !budget->asked_freq || now - budget->since < WINDOW_NS)
		return false;
	budget->share = (double)(used - budget->used) / (double)(now - budget->since) / cpus;
	budget->under_ns = budget->share < budget->limit * RAISE_BELOW ?
				   budget->under_ns + now - budget->since :
				   0;
	budget->since = now;
	budget->used = used;
	budget->over = budget->share > budget->limit && before > lowest ? budget->over + 1 : 0;
	if (budget->over >= WINDOWS_TO_LOWER)
		budget->freq = MAX(budget->freq / 2, lowest);
	else if (budget->under_ns >= RAISE_AFTER_NS)
		budget->freq = MIN(budget->freq * 2, budget->asked_freq);
	else
		return false;
	budget->under_ns = budget->over = 0;
	return budget->freq != before;
}
