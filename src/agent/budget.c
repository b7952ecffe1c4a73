// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/budget.h"

#include <stdio.h>

#include "util/error.h"

#define WINDOW_NS (900 * NS_PER_MS)
/* A burst of new processes takes one window, and is no reason to do less. */
#define WINDOWS_TO_ACT 3
#define RECOVER_AFTER_NS (30 * NS_PER_SECOND)
/* Doubling the rate must still leave us under the limit, or it would swing. */
#define RECOVER_BELOW 0.4
#define LOWEST_FREQ 10.0
#define LEAST_FOR_NAMES 0.25 /* of the limit */

static enum budget_step choose_step(const struct budget *budget, double own, double samples,
				    double records)
{
	bool can_lower = budget->freq > MIN(LOWEST_FREQ, budget->asked_freq);

	/* Drains also clean up after records, so a flood of those raises both. */
	if (can_lower && samples > MAX(budget->limit, budget->skips_records ? 0 : records))
		return BUDGET_LOWER_RATE;
	if (!budget->skips_records && records > budget->limit / 2 && records > own / 3)
		return BUDGET_SKIP_RECORDS;
	if (can_lower && samples > MIN(budget->limit, own) / 2)
		return BUDGET_LOWER_RATE;
	/* Last, since fewer samples still tell the truth, but cut stacks lose their callers. */
	if (!budget->cuts_stacks && budget->deep_share > 0.5 && records < own / 2)
		return BUDGET_CUT_STACKS;
	return budget->has_no_remedy || !budget->asked_freq ? BUDGET_STAY : BUDGET_NO_REMEDY;
}

static enum budget_step take_step(struct budget *budget, enum budget_step step)
{
	if (step == BUDGET_LOWER_RATE)
		budget->freq = MAX(budget->freq / 2, MIN(LOWEST_FREQ, budget->asked_freq));
	else if (step == BUDGET_RAISE_RATE)
		budget->freq = MIN(budget->freq * 2, budget->asked_freq);
	else if (step == BUDGET_NO_REMEDY)
		budget->has_no_remedy = true;
	else if (step == BUDGET_CUT_STACKS || step == BUDGET_KEEP_STACKS)
		budget->cuts_stacks = step == BUDGET_CUT_STACKS;
	else
		budget->skips_records = step == BUDGET_SKIP_RECORDS;
	budget->under_ns = budget->over = 0;
	return step;
}

enum budget_step budget_update(struct budget *budget, uint64_t now, const struct cpu_use *use)
{
	double span = (double)(now - budget->since), samples, records, names, files, output, own,
	       by_rate;
	enum budget_step step = BUDGET_STAY;

	if (!budget->limit || span < WINDOW_NS)
		return BUDGET_STAY;
	samples = (double)(use->samples - budget->before.samples) / span;
	records = (double)(use->records - budget->before.records) / span;
	names = (double)(use->names - budget->before.names) / span;
	files = (double)(use->files - budget->before.files) / span;
	output = (double)(use->all - budget->before.all) / span - samples - records - names;
	/* A dump falls in one window, and would pass for a burst. It is spread over its interval.
	 */
	budget->output += (output - budget->output) * span / MAX((double)budget->interval_ns, span);
	budget->used = samples + records + names + budget->output;
	budget->deep_share = (double)(use->deep_frames - budget->before.deep_frames) /
			     (double)MAX(use->frames - budget->before.frames, 1);
	budget->since = now;
	budget->before = *use;
	own = budget->used - names;
	budget->names_limit = MAX(budget->limit - own, budget->limit * LEAST_FOR_NAMES);
	/* Decoding new addresses grows with the rate, and costs about as much as draining them. */
	by_rate = MIN(names - files, samples);
	if (own + MAX(by_rate, MIN(names, budget->limit * LEAST_FOR_NAMES)) > budget->limit)
		step = choose_step(budget, own + by_rate, samples + by_rate, records);
	budget->over = step ? budget->over + 1 : 0;
	if (budget->over >= WINDOWS_TO_ACT)
		return take_step(budget, step);
	budget->under_ns = own + by_rate < budget->limit * RECOVER_BELOW ?
				   budget->under_ns + (uint64_t)span :
				   0;
	if (budget->under_ns < RECOVER_AFTER_NS)
		return BUDGET_STAY;
	budget->has_no_remedy = false;
	if (budget->freq < budget->asked_freq)
		return take_step(budget, BUDGET_RAISE_RATE);
	if (budget->skips_records)
		return take_step(budget, BUDGET_READ_RECORDS);
	/* Only if whole stacks would fit, or it would swing. */
	if (budget->cuts_stacks && own < budget->limit * (1 - budget->deep_share))
		return take_step(budget, BUDGET_KEEP_STACKS);
	return BUDGET_STAY;
}

void budget_announce(const struct budget *budget, enum budget_step step, double former_freq,
		     unsigned int cpus)
{
	static const char *const steps[] = {
		[BUDGET_SKIP_RECORDS] =
			"skipping records of a flood of new mappings or processes, so some functions may be [unknown]",
		[BUDGET_READ_RECORDS] = "reading all records again",
		[BUDGET_CUT_STACKS] = "cutting deep stacks, which then end in [incomplete]",
		[BUDGET_KEEP_STACKS] = "keeping whole stacks again",
		[BUDGET_NO_REMEDY] =
			"a lower rate would not help; try a longer --interval, a lower --top or fewer keys",
	};
	double percent = 100.0 / cpus;
	char rate[80];

	snprintf(rate, sizeof(rate), "%s the rate from %.0f to %.0f Hz",
		 budget->freq < former_freq ? "lowering" : "raising", former_freq, budget->freq);
	notice("using %.2g%% of the machine, against --max-cpu %g%%: %s", budget->used * percent,
	       budget->limit * percent, steps[step] ?: rate);
}
