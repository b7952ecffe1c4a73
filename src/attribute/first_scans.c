// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/first_scans.h"

#include <unistd.h>

#include "attribute/resolver_state.h"
#include "attribute/scans.h"
#include "track/procfs.h"

#define PATIENCE_NS (2 * NS_PER_SECOND)
/* A larger machine has more processes. This much is enough for some 200,000 mappings. */
#define CPU_NS_PER_CPU (100 * NS_PER_MS)
#define SCANS_AT_ONCE 16

struct first_scans {
	struct resolver *resolver;
	uint64_t deadline, max_cpu_ns;
	size_t count;
	bool stopped;
};

/* Past the deadline the rest are only queued, since a process that stalls costs nothing. */
static void await_scans(struct first_scans *scans)
{
	struct locator *locator = &scans->resolver->locator;

	while (resolver_await(scans->resolver, scans->deadline))
		;
	scans->stopped = jobs_cpu_ns(locator->jobs) > scans->max_cpu_ns ||
			 locator->tracker.scan_additions >= 2 * locator->tracker.max_scan_additions;
}

static void scan_process(void *ctx, int32_t pid)
{
	struct first_scans *scans = ctx;
	struct locator *locator = &scans->resolver->locator;
	struct process *process = tracker_process(&locator->tracker, pid, 0);

	if (!process || scans->stopped)
		return;
	scans_start(locator, process);
	if (++scans->count % SCANS_AT_ONCE == 0)
		await_scans(scans);
}

void first_scans_run(struct resolver *resolver)
{
	const struct resolver_options *options = &resolver->options;
	struct first_scans scans = { resolver, now_ns() + PATIENCE_NS,
				     CPU_NS_PER_CPU * MAX(sysconf(_SC_NPROCESSORS_ONLN), 2) };

	/* Our own process is always read, since that starts the opener while we have privileges. */
	scan_process(&scans, getpid());
	if (!options->only_pids)
		procfs_each_process(scan_process, &scans);
	for (size_t i = 0; i < options->pid_count; i++)
		scan_process(&scans, options->pids[i]);
	await_scans(&scans);
	resolver->locator.tracker.scan_additions = 0;
}
