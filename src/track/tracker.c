// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "track/tracker.h"

#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "track/finder.h"
#include "track/procfs.h"
#include "util/clock.h"

/* The user stack of a kernel sample may still be walked just after the EXIT record. */
#define EXIT_NS (100 * NS_PER_MS)
/* Reading a large process's maps takes milliseconds, and its mmap lock. */
#define RESCAN_NS NS_PER_SECOND
/* How far behind the program the kernel may put the heap. */
#define MAX_HEAP_GAP ((1ULL << 30) + 4096)

struct mapping mapping_of(const struct sideband *record)
{
	const struct sideband_mapping *from = &record->mapping;

	return (struct mapping){
		.start = from->start,
		.end = from->start + MIN(from->size, UINT64_MAX - from->start),
		.offset = from->offset,
		.since = record->time,
		.executable = from->executable,
		.shared = from->shared,
	};
}

static struct file *file_of(struct tracker *tracker, const struct process *process,
			    const struct sideband *record, uint64_t time)
{
	const struct sideband_mapping *from = &record->mapping;
	struct file_id id = { from->device, from->inode, from->generation };
	const char *path = raw_bytes(record->name);

	id.build_id_size = MIN(from->build_id_size, MAX_BUILD_ID);
	memcpy(id.build_id, from->build_id, id.build_id_size);
	if (!*path || (!from->shared && !strcmp(path, "/dev/zero")))
		path = "//anon";
	/* The subvolumes of a btrfs share one device number and repeat each other's inodes. */
	if (from->inode && !major(from->device) && process->root)
		id.scope = process->root->folder;
	/* A 32-bit process has a vDSO of its own. */
	if (!strcmp(path, "[vdso]"))
		id.scope = from->start <= UINT32_MAX;
	return files_get(&tracker->files, path, &id, time);
}

static bool is_findable(const struct tracker *tracker, const struct mapping *mapping)
{
	return tracker->live && mapping->executable && mapping->file &&
	       mapping->file->kind == FILE_REGULAR;
}

/*
 * Newer kernels announce the heap before they move the break, so they call it anonymous until it
 * grows again. It is the first such mapping that stands a little apart behind the program.
 */
static bool starts_heap(struct process *process, const struct sideband *record)
{
	const struct sideband_mapping *added = &record->mapping;
	uint64_t end = added->start + added->size;

	if (added->inode) {
		if (!process->program_inode)
			process->program_inode = added->inode;
		if (added->inode == process->program_inode)
			process->program_end = MAX(process->program_end, end);
		/* Its libraries are elsewhere, and any later mapping of it is plain data. */
		else
			process->program_inode = UINT64_MAX;
		return false;
	}
	if (!strcmp(raw_bytes(record->name), "[heap]"))
		return true;
	if (!process->program_end || added->executable || strcmp(raw_bytes(record->name), "//anon"))
		return false;
	if (added->start > process->program_end)
		return added->start - process->program_end <= MAX_HEAP_GAP;
	process->program_end = MAX(process->program_end, end); /* .bss */
	return false;
}

static void on_mmap(struct tracker *tracker, struct process *process, const struct sideband *record)
{
	struct mapping mapping = mapping_of(record);
	struct sideband heap;

	if (!mapping.executable && !tracker->with_data)
		return;
	if (process->awaits_heap && starts_heap(process, record)) {
		process->awaits_heap = false;
		heap = *record;
		heap.name = raw_of("[heap]");
		record = &heap;
	}
	mapping.file = file_of(tracker, process, record, record->time);
	if (is_findable(tracker, &mapping) &&
	    finder_hold(tracker, process, &mapping, record->time) == -ESTALE) {
		mapping.file->superseded = true;
		mapping.file = file_of(tracker, process, record, record->time);
		if (mapping.file)
			finder_hold(tracker, process, &mapping, record->time);
	}
	mappings_add(&process->mappings, &mapping, tracker->latest);
}

struct scan {
	struct tracker *tracker;
	struct process *process;
	uint64_t now;
	bool first, after_loss;
};

static bool is_same(const struct mapping *known, const struct mapping *read)
{
	return known->file->id.inode == read->file->id.inode &&
	       !strcmp(known->file->name, read->file->name) &&
	       (read->file->kind != FILE_REGULAR ||
		known->start - known->offset == read->start - read->offset);
}

/* Records know when a mapping came, so /proc only fills their gaps and mends their losses. */
static bool date_mapping(const struct scan *scan, struct mapping *mapping)
{
	struct mappings *mappings = scan->process->mappings;
	const struct mapping *last = mappings_find(mappings, mapping->end - 1, UINT64_MAX);
	const struct mapping *known = mappings_find(mappings, mapping->start, UINT64_MAX);
	bool covered = known && last;

	known = known ?: last;
	if (!known)
		return true;
	if (is_same(known, mapping)) {
		mapping->since = known->since;
		mapping->file = known->file;
		return !covered;
	}
	mapping->since = MAX(known->since, scan->tracker->lost_from);
	return scan->after_loss && known->since <= scan->tracker->lost_until;
}

static void on_scanned(void *ctx, const struct sideband *record)
{
	struct scan *scan = ctx;
	struct tracker *tracker = scan->tracker;
	struct mapping mapping = mapping_of(record);

	if (scan->first)
		finder_update_root(tracker, scan->process);
	scan->first = false;
	mapping.file = file_of(tracker, scan->process, record, scan->now);
	if (!mapping.file || !date_mapping(scan, &mapping))
		return;
	if (is_findable(tracker, &mapping) && !mapping.file->checked &&
	    tracker->files.handles < tracker->files.max_handles / 2)
		finder_hold(tracker, scan->process, &mapping, scan->now);
	mappings_add(&scan->process->mappings, &mapping, tracker->latest);
}

static bool missed_records(const struct tracker *tracker, const struct process *process)
{
	return MAX(process->scanned, process->since) < tracker->lost_until;
}

static int scan_process(struct tracker *tracker, struct process *process)
{
	struct scan scan = { tracker, process, now_ns(), true, missed_records(tracker, process) };
	int32_t task = finder_task(tracker, process);

	process->scanned = scan.now;
	return task ? procfs_each_mapping(task, tracker->with_data, on_scanned, &scan) : -ESRCH;
}

static bool is_gone(int32_t pid)
{
	return getpgid(pid) < 0 && errno == ESRCH;
}

/* A process whose start we did not see. */
static struct process *adopt(struct tracker *tracker, int32_t pid)
{
	struct process *process = processes_start(&tracker->processes, pid, 0);

	if (!process || !tracker->live || !scan_process(tracker, process))
		return process;
	/* It shows no memory. If that is since its leader has exited, no record will say so. */
	if (is_gone(pid) || (tracker->has_procfs && procfs_other_thread(pid))) {
		process->leader_gone = true;
		scan_process(tracker, process);
	}
	return process;
}

static void seed_process(void *ctx, int32_t pid)
{
	adopt(ctx, pid);
}

void tracker_seed(struct tracker *tracker)
{
	tracker->has_procfs = procfs_is_ours();
	tracker->latest = now_ns();
	if (tracker->has_procfs)
		procfs_each_process(seed_process, tracker);
}

static void on_fork(struct tracker *tracker, const struct sideband *record)
{
	struct process *parent = processes_latest(&tracker->processes, record->parent_pid);
	struct process *child = processes_latest(&tracker->processes, record->pid);

	/* It was born while we read /proc, where we found more than its parent can tell. */
	if (child && !child->since && child->mappings && child->scanned > record->time)
		return;
	child = processes_start(&tracker->processes, record->pid, record->time);
	if (!child)
		return;
	child->parent_pid = record->parent_pid;
	child->threads = 1;
	child->counted = true;
	if (parent) {
		child->mappings = mappings_share(parent->mappings);
		child->root = root_get(parent->root);
	}
}

static void on_exec(struct tracker *tracker, const struct sideband *record)
{
	struct process *process = processes_latest(&tracker->processes, record->pid);
	struct root *root = process ? root_get(process->root) : NULL;
	int32_t parent_pid = process ? process->parent_pid : 0;

	process = processes_start(&tracker->processes, record->pid, record->time);
	if (!process) {
		root_put(root);
		return;
	}
	process->parent_pid = parent_pid;
	process->threads = 1;
	process->counted = true;
	process->root = root;
	process->awaits_heap = tracker->with_data;
	/* Most have ended by now, and /proc takes ten times as long to say so. */
	if (tracker->live && !is_gone(process->pid))
		finder_update_root(tracker, process);
}

/* A recording lists the threads that it found running; live, only those born since are seen. */
static int thread_change(struct tracker *tracker, const struct sideband *record)
{
	if (record->kind == SIDEBAND_MMAP)
		return 0;
	if (!tracker->live)
		return threads_update(&tracker->threads, record);
	return (record->kind == SIDEBAND_FORK) - (record->kind == SIDEBAND_EXIT);
}

static void on_loss(struct tracker *tracker, uint64_t time)
{
	if (tracker->lost_until <= tracker->round_start)
		tracker->lost_from = tracker->latest;
	tracker->lost_until = MAX(time, tracker->latest);
}

void tracker_sideband(struct tracker *tracker, const struct sideband *record)
{
	struct process *process;
	int change;

	if (record->kind == SIDEBAND_LOST) {
		on_loss(tracker, record->time);
		return;
	}
	tracker->latest = MAX(tracker->latest, record->time);
	/* Live, PID 0 stands for every process outside our namespace. */
	if (record->pid < 0 || (tracker->live && !record->pid))
		return;
	change = thread_change(tracker, record);
	if (record->kind == SIDEBAND_EXEC) {
		on_exec(tracker, record);
		return;
	}
	if (record->kind == SIDEBAND_FORK && record->pid != record->parent_pid &&
	    record->pid == record->tid) {
		on_fork(tracker, record);
		return;
	}
	process = processes_latest(&tracker->processes, record->pid);
	if (!process && record->kind != SIDEBAND_EXIT)
		process = adopt(tracker, record->pid);
	if (!process)
		return;
	process->threads += change;
	if (record->kind == SIDEBAND_MMAP) {
		on_mmap(tracker, process, record);
	} else if (record->kind == SIDEBAND_EXIT) {
		process->ended = record->time;
		process->leader_gone |= record->tid == record->pid;
	}
}

struct process *tracker_process(struct tracker *tracker, int32_t pid, uint64_t time)
{
	struct process *process = processes_find(&tracker->processes, pid, time);

	if (!tracker->live || pid <= 0)
		return process;
	if (!process)
		return processes_latest(&tracker->processes, pid) ? NULL : adopt(tracker, pid);
	if (missed_records(tracker, process))
		scan_process(tracker, process);
	return process;
}

const struct mapping *tracker_mapping(struct tracker *tracker, struct process *process,
				      uint64_t address, uint64_t time)
{
	const struct mapping *mapping = mappings_find(process->mappings, address, time);

	/* No record tells of mremap(). */
	if (mapping || !tracker->live || (process->scanned && process->scanned + RESCAN_NS > time))
		return mapping;
	scan_process(tracker, process);
	return mappings_find(process->mappings, address, time);
}

static bool is_over(void *ctx, struct process *process, uint64_t time)
{
	const struct tracker *tracker = ctx;
	bool lossy = tracker->live && tracker->lost_until > tracker->swept_losses;

	if (lossy && process->since <= tracker->lost_until)
		process->counted = false;
	if (!tracker->live || process->counted)
		return process->leader_gone && process->threads <= 0 && time > process->ended &&
		       time - process->ended > EXIT_NS;
	/* Records cannot tell, so ask. It goes next time, when its last samples are in. */
	if ((lossy || process->leader_gone) && is_gone(process->pid)) {
		process->counted = process->leader_gone = true;
		process->threads = 0;
		process->ended = now_ns();
	}
	return false;
}

void tracker_settle(struct tracker *tracker, uint64_t time)
{
	processes_settle(&tracker->processes, time, is_over, tracker);
	threads_settle(&tracker->threads, time);
	files_settle(&tracker->files, time);
	tracker->swept_losses = tracker->lost_until;
	tracker->round_start = time;
}

void tracker_clear(struct tracker *tracker)
{
	processes_clear(&tracker->processes);
	threads_clear(&tracker->threads);
	files_clear(&tracker->files);
	root_put(tracker->own_root);
	hashset_clear(&tracker->roots.set, NULL);
}
