// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/scans.h"

#define SCAN_QUEUE 0
/* A process with more mappings is large, and has a queue and a budget apart from the rest. */
#define SMALL_SCAN_LINES 2048
#define LARGE_SCAN_QUEUE (UINT64_MAX - 1)
#define LARGE_SCANS_AT_ONCE 2

/* The jobs before a large one may have used up the budget while it waited. */
uint32_t scans_line_limit(struct locator *locator, const struct job *job)
{
	if (job->queue != LARGE_SCAN_QUEUE || symbolizer_charge_large_scan(&locator->symbolizer, 0))
		return SMALL_SCAN_LINES;
	return UINT32_MAX;
}

static bool can_afford_scan(struct locator *locator, const struct process *process)
{
	if (process->is_large)
		return !symbolizer_charge_large_scan(&locator->symbolizer, 0);
	return !process->scanned || !symbolizer_charge(&locator->symbolizer, 0);
}

void scans_start(struct locator *locator, struct process *process)
{
	int32_t task;
	struct job *job;

	if (!process->wants_scan || process->scanning)
		return;
	process->wants_scan = false;
	task = can_afford_scan(locator, process) ? tracker_task(&locator->tracker, process) : 0;
	if (!task)
		return;
	job = jobs_add(locator->jobs, REQUEST_SCAN,
		       process->is_large ? LARGE_SCAN_QUEUE : SCAN_QUEUE, "");
	if (!job)
		return;
	if (process->is_large)
		job->max_in_queue = LARGE_SCANS_AT_ONCE;
	job->request.search.task = task;
	job->request.with_data = locator->tracker.with_data;
	job->pid = process->pid;
	job->since = process->since;
	process->scanning = true;
}

struct process *scans_finish(struct locator *locator, const struct job *job,
			     const struct request *reply, int fd)
{
	const struct resolver_options *options = locator->options;
	struct tracker *tracker = &locator->tracker;
	struct process *process;

	if (job->queue == LARGE_SCAN_QUEUE)
		symbolizer_charge_large_scan(&locator->symbolizer, 2 * reply->cpu_ns);
	/* Maps that mend a loss are dated back to its end, so all records since must be in. */
	if (fd >= 0 && tracker->lost_until && options->catch_up)
		options->catch_up(options->ctx);
	process = processes_started_at(&tracker->processes, job->pid, job->since);
	if (!process) {
		close_fds(&fd, 1);
		return NULL;
	}
	process->wants_scan = false;
	tracker_scanned(tracker, process, reply->began ?: now_ns(), fd,
			reply->began && !reply->lines);
	scans_start(locator, process);
	return process;
}
