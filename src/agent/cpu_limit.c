// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/cpu_limit.h"

#include <unistd.h>

#include "util/clock.h"

/* While records are skipped the rings rest, but not so long that BPF could not be heard. */
#define MAX_RING_REST_NS (250 * NS_PER_MS)

static struct cpu_use measure(const struct cpu_limit *limit)
{
	struct sampler_status status = sampler_status(limit->sampler);
	uint64_t bpf = status.busy_ns + status.hook_ns;
	uint64_t opener = resolver_opener_cpu_ns(limit->resolver);
	uint64_t children = opener + resolver_symbolizer_cpu_ns(limit->resolver);

	return (struct cpu_use){
		.all = clock_ns(CLOCK_PROCESS_CPUTIME_ID) + bpf + children,
		.samples = limit->use.samples + status.busy_ns + prober_cpu_ns(limit->prober),
		.records = limit->use.records,
		.names = limit->use.names + children,
		.frames = status.frames,
		.deep_frames = status.deep_frames,
		.files = limit->use.names + opener,
	};
}

void cpu_limit_start(struct cpu_limit *limit, double percent, uint64_t interval_ns)
{
	double freq = sampler_status(limit->sampler).freq;

	limit->cpus = MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
	limit->budget = (struct budget){ .limit = percent / 100 * limit->cpus,
					 .asked_freq = freq,
					 .interval_ns = interval_ns,
					 .freq = freq,
					 .since = now_ns(),
					 .before = measure(limit) };
	resolver_limit_cpu(limit->resolver, limit->budget.limit / 2);
}

void cpu_limit_charge_records(struct cpu_limit *limit, uint64_t ns)
{
	limit->use.records += ns;
	if (limit->budget.skips_records)
		limit->rings_rest_until =
			now_ns() +
			(uint64_t)MIN(4 * (double)ns / limit->budget.limit, MAX_RING_REST_NS);
}

bool cpu_limit_apply(struct cpu_limit *limit, uint64_t drained)
{
	struct budget *budget = &limit->budget;
	double before = budget->freq;
	enum budget_step step;
	struct cpu_use use;

	/* Most of the cost falls in the drains, so only whole gaps between them can be judged. */
	if (!budget->limit || drained <= budget->since)
		return false;
	use = measure(limit);
	step = budget_update(budget, now_ns(), &use);
	if (budget->names_limit)
		resolver_limit_cpu(limit->resolver, budget->names_limit);
	sampler_cut_stacks(limit->sampler, budget->cuts_stacks);
	if (budget->freq != before) {
		sampler_set_freq(limit->sampler, budget->freq);
		prober_throttle(limit->prober, budget->freq / budget->asked_freq);
	}
	if (step)
		budget_announce(budget, step, before, limit->cpus);
	return budget->over || step;
}
