// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "track/processes.h"

#include <stdlib.h>
#include <string.h>

struct process *processes_latest(const struct processes *processes, int32_t pid)
{
	return hashset_find(&processes->set, hash_number(pid), NULL, NULL);
}

struct process *processes_find(struct processes *processes, int32_t pid, uint64_t time)
{
	struct process *process = processes->last;

	if (!process || process->pid != pid)
		process = processes->last = processes_latest(processes, pid);
	while (process && process->since > time)
		process = process->earlier;
	return process;
}

struct process *processes_started_at(struct processes *processes, int32_t pid, uint64_t since)
{
	struct process *process = processes_find(processes, pid, since);

	return process && process->since == since ? process : NULL;
}

void process_remember_code(struct process *process, const struct mapping *replaced)
{
	struct mapping *former = process->former_code ?: calloc(MAX_FORMER_CODE, sizeof(*former));
	size_t at = 0;

	process->former_code = former;
	if (!former)
		return;
	while (at < MAX_FORMER_CODE - 1 &&
	       (former[at].file != replaced->file || former[at].start != replaced->start))
		at++;
	if (former[at].file)
		former[at].file->refs--;
	memmove(former + 1, former, at * sizeof(*former));
	*former = *replaced;
	former->file->refs++;
}

static void free_chain(void *item)
{
	for (struct process *process = item, *earlier; process; process = earlier) {
		earlier = process->earlier;
		for (size_t i = 0; process->former_code && i < MAX_FORMER_CODE; i++)
			if (process->former_code[i].file)
				process->former_code[i].file->refs--;
		free(process->former_code);
		mappings_put(process->mappings);
		root_put(process->root);
		free(process);
	}
}

struct process *processes_start(struct processes *processes, int32_t pid, uint64_t time)
{
	struct process *earlier = processes_latest(processes, pid);
	struct process *process;

	processes->last = NULL;
	if (earlier)
		hashset_remove(&processes->set, hash_number(pid), earlier);
	process =
		hashset_adopt(&processes->set, hash_number(pid), calloc(1, sizeof(*process)), free);
	if (!process) {
		free_chain(earlier);
		return NULL;
	}
	/* Without timestamps there is no history to keep. */
	if (earlier && earlier->since >= time) {
		process->earlier = earlier->earlier;
		earlier->earlier = NULL;
		free_chain(earlier);
	} else if (earlier) {
		earlier->replaced = true;
		process->earlier = earlier;
	}
	process->pid = pid;
	process->since = time;
	return process;
}

struct process_sweep {
	uint64_t time;
	bool (*is_over)(void *ctx, struct process *process, uint64_t time);
	void *ctx;
};

static bool keep_process(void *item, void *ctx)
{
	const struct process_sweep *sweep = ctx;
	struct process *process = item;

	if (process->since <= sweep->time && sweep->is_over(sweep->ctx, process, sweep->time)) {
		free_chain(process);
		return false;
	}
	for (; process; process = process->earlier) {
		mappings_settle(process->mappings, sweep->time);
		if (process->since <= sweep->time) {
			free_chain(process->earlier);
			process->earlier = NULL;
		}
	}
	return true;
}

void processes_settle(struct processes *processes, uint64_t time,
		      bool (*is_over)(void *ctx, struct process *process, uint64_t time), void *ctx)
{
	struct process_sweep sweep = { time, is_over, ctx };

	processes->last = NULL;
	hashset_filter(&processes->set, keep_process, &sweep);
}

void processes_clear(struct processes *processes)
{
	processes->last = NULL;
	hashset_clear(&processes->set, free_chain);
}
