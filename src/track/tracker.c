// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "track/tracker.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "track/procfs.h"
#include "util/channel.h"
#include "util/clock.h"

/* The user stack of a kernel sample may still be walked just after the EXIT record. */
#define EXIT_NS (100 * NS_PER_MS)
/* Reading a large process's maps takes milliseconds, and its mmap lock. */
#define RESCAN_NS NS_PER_SECOND
#define RESCAN_NS_PER_MAPPING 500000
/* How far behind the program the kernel may put the heap. */
#define MAX_HEAP_GAP ((1ULL << 30) + 65536)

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

int32_t tracker_task(const struct tracker *tracker, const struct process *process)
{
	if (!tracker->has_procfs || process->replaced)
		return 0;
	if (!process->leader_gone)
		return process->pid;
	/* A leader that has exited shows no memory and no root. */
	return process->counted && process->threads <= 0 ? 0 : procfs_other_thread(process->pid);
}

void tracker_update_root(struct tracker *tracker, struct process *process)
{
	int32_t task = tracker_task(tracker, process);
	struct root *root;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/root", task);
	root = task ? roots_open(&tracker->roots, path) : NULL;
	if (root) {
		root_put(process->root);
		process->root = root;
	}
}

void tracker_search(const struct tracker *tracker, const struct process *process,
		    const struct mapping *mapping, struct file_search *search)
{
	search->task = tracker_task(tracker, process);
	search->start = mapping->start;
	search->end = mapping->end;
	search->since = mapping->since;
	for (int i = 0; tracker->has_procfs && process && i < MAX_FAMILY; i++) {
		search->family[i] = process->pid;
		process = processes_latest(&tracker->processes, process->parent_pid);
	}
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
	/* Roots may share an inode and not its debug file, and btrfs repeats inode numbers. */
	if (from->inode && process->root)
		id.scope = process->root->hash;
	/* A 32-bit process has a vDSO of its own. */
	if (!strcmp(path, "[vdso]"))
		id.scope = from->start <= UINT32_MAX;
	return files_get(&tracker->files, path, &id, from->inode ? process->root : NULL, time);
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

/* A runtime maps its jitdump only so that a profiler learns where that is. */
static void note_jitdump(struct process *process, const struct mapping *mapping)
{
	if (mapping->executable && !fnmatch("jit-[0-9]*.dump", basename(mapping->file->path), 0))
		process->jitdump = mapping->start;
}

static void note_swap(struct process *process, const struct mapping *replaced)
{
	process->swaps_code = true;
	if (replaced->file->kind == FILE_REGULAR)
		process_remember_code(process, replaced);
}

/*
 * Loaders put a copy of code where it was, to have it in huge pages. The program itself is never
 * unloaded, so what covers its text is such a copy. Over a library it may be anything, as no
 * record tells of munmap(), and only /proc can show that the rest of the library is still there.
 */
static void add_mapping(struct tracker *tracker, struct process *process, struct mapping mapping,
			bool is_copy)
{
	const struct mapping *old = mappings_find(process->mappings, mapping.start, UINT64_MAX);
	struct mapping above = mapping;

	/* The kernel announces a program's first segment with the size of them all. */
	if (old && mapping.file && old->file->id.inode == mapping.file->id.inode &&
	    old->file->kind == FILE_REGULAR && !text_compare(old->file->name, mapping.file->name)) {
		is_copy = false;
		if (!mapping.executable && mapping.start > process->text_start)
			process->text_end = MIN(process->text_end, mapping.start);
	}
	if (is_copy && process->mappings && mapping.start < process->text_end &&
	    mapping.end > process->text_start) {
		mapping.end = process->text_start;
		above.offset += process->text_end - above.start;
		above.start = process->text_end;
		mappings_add(&process->mappings, &above, tracker->latest);
	} else if (tracker->live && mapping.executable && mapping.file && old && old->executable) {
		if (!mapping_is_same(old, &mapping))
			note_swap(process, old);
		process->wants_scan |= is_copy && old->file->kind == FILE_REGULAR;
	}
	mappings_add(&process->mappings, &mapping, tracker->latest);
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
	if (mapping.file)
		note_jitdump(process, &mapping);
	add_mapping(tracker, process, mapping, path_is_memory(raw_bytes(record->name)));
	/* An exec maps the program first, and a recording lists it first. */
	if (mapping.executable && !process->text_end && (process->since || !tracker->live)) {
		bool is_file = mapping.file && mapping.file->kind == FILE_REGULAR;

		process->text_start = is_file ? mapping.start : 1;
		process->text_end = is_file ? mapping.end : 1;
	}
}

/* Records know when a mapping came, so /proc only fills their gaps and mends their losses. */
static void on_scanned(struct tracker *tracker, struct process *process,
		       const struct sideband *record)
{
	struct mapping mapping = mapping_of(record);
	const struct mapping *last = mappings_find(process->mappings, mapping.end - 1, UINT64_MAX);
	const struct mapping *known = mappings_find(process->mappings, mapping.start, UINT64_MAX);
	bool covered = known && last, doubted;

	known = known ?: last;
	/* No record has been lost since then, so what they left unchanged has been so since. */
	mapping.since = tracker->lost_until;
	doubted = known && known->since < mapping.since;
	mapping.file = file_of(tracker, process, record, process->scanned);
	if (!mapping.file)
		return;
	note_jitdump(process, &mapping);
	if (known && mapping.offset & OFFSET_FROM_BASE && known->since <= process->scanned &&
	    known->file->id.inode != mapping.file->id.inode) {
		mapping.since = MAX(mapping.since, known->since);
	} else if (known && mapping_is_same(known, &mapping)) {
		if (covered && !doubted)
			return;
		mapping.since = MAX(mapping.since, known->since);
		mapping.file = known->file;
	} else if (known) {
		if (!doubted)
			return;
		if (known->executable)
			note_swap(process, known);
	}
	/* Anonymous memory would otherwise pass for having grown, and keep its old date. */
	if (doubted)
		mappings_add(&process->mappings, &(struct mapping){ mapping.start, mapping.end },
			     tracker->latest);
	mappings_add(&process->mappings, &mapping, tracker->latest);
	tracker->scan_additions++;
}

/* Large processes leave room for small ones, and data for code and the stack. */
static bool has_room(const struct tracker *tracker, const struct process *process,
		     const struct sideband *record)
{
	const char *name = raw_bytes(record->name);
	bool is_main =
		record->mapping.executable || !strcmp(name, "[stack]") || !strcmp(name, "[heap]");

	return tracker->scan_additions <
	       tracker->max_scan_additions * (1 + is_main + 2 * !process->is_large);
}

static bool is_gone(int32_t pid)
{
	return getpgid(pid) < 0 && errno == ESRCH;
}

void tracker_scanned(struct tracker *tracker, struct process *process, uint64_t time, int fd,
		     bool stopped)
{
	struct mapping_reader reader = { fd < 0 ? NULL : fdopen(fd, "r") };
	struct sideband record;
	bool newly_large = stopped && !process->is_large;
	uint64_t count = 0;

	process->scanning = false;
	process->is_partial = stopped;
	process->is_large |= stopped;
	process->scanned = time;
	if (reader.file)
		tracker_update_root(tracker, process);
	else
		close_fds(&fd, 1);
	tracker->latest = MAX(tracker->latest, tracker->lost_until);
	/* After an exec these are another program's, and after a new loss they prove nothing. */
	while (!process->replaced && time >= tracker->lost_until &&
	       procfs_next_mapping(&reader, &record)) {
		if (has_room(tracker, process, &record))
			on_scanned(tracker, process, &record);
		else
			process->is_partial = true;
		count++;
	}
	process->next_scan =
		time + MAX(RESCAN_NS, process->is_partial ? 0 : count * RESCAN_NS_PER_MAPPING);
	/* One that has turned out to be large is read whole as soon as it is used. */
	if (newly_large) {
		process->next_scan = 0;
		process->wants_scan = process->sampled;
	}
	/* It shows no memory. If that is since its leader has exited, no record will say so. */
	if (!reader.file && !process->since && !process->leader_gone &&
	    (is_gone(process->pid) || procfs_other_thread(process->pid)))
		process->leader_gone = process->wants_scan = true;
	procfs_end_mappings(&reader);
}

/* A process whose start we did not see. */
static struct process *adopt(struct tracker *tracker, int32_t pid)
{
	struct process *process = processes_start(&tracker->processes, pid, 0);

	if (process && tracker->live) {
		process->wants_scan = true;
		process->leader_gone = is_gone(pid);
	}
	return process;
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
		process_use(parent, record->time);
		child->is_large = parent->is_large;
		child->is_partial = parent->is_partial;
		child->mappings = mappings_share(parent->mappings);
		child->root = root_get(parent->root);
		child->swaps_code = parent->swaps_code;
		child->text_start = parent->text_start;
		child->text_end = parent->text_end ?: 1;
		child->jitdump = parent->jitdump;
		child->forebears[0] = (struct forebear){ parent->pid, parent->since };
		memcpy(child->forebears + 1, parent->forebears,
		       sizeof(child->forebears) - sizeof(*child->forebears));
	} else {
		child->text_end = 1;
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
		tracker_update_root(tracker, process);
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

static void on_loss(struct tracker *tracker, const struct sideband *record)
{
	uint64_t from = record->since;

	/* Gaps are joined while samples of the earlier one may still come. */
	if (tracker->lost_until <= tracker->round_start) {
		tracker->earlier_loss = tracker->lost_until;
		tracker->lost_from = from;
	}
	tracker->lost_from = MIN(tracker->lost_from, from);
	tracker->lost_until = MAX(tracker->lost_until, record->time);
}

struct process *tracker_sideband(struct tracker *tracker, const struct sideband *record)
{
	struct process *process;
	int change;

	if (record->kind == SIDEBAND_LOST) {
		if (tracker->live)
			on_loss(tracker, record);
		return NULL;
	}
	tracker->latest = MAX(tracker->latest, record->time);
	/* Live, PID 0 stands for every process outside our namespace. */
	if (record->pid < 0 || (tracker->live && !record->pid))
		return NULL;
	change = thread_change(tracker, record);
	if (record->kind == SIDEBAND_EXEC) {
		on_exec(tracker, record);
		return NULL;
	}
	if (record->kind == SIDEBAND_FORK && record->pid != record->parent_pid &&
	    record->pid == record->tid) {
		on_fork(tracker, record);
		/* Its maps may not have been read yet, and its next child will need them. */
		return processes_latest(&tracker->processes, record->parent_pid);
	}
	process = processes_latest(&tracker->processes, record->pid);
	if (!process && record->kind != SIDEBAND_EXIT)
		process = adopt(tracker, record->pid);
	if (!process)
		return NULL;
	process->threads += change;
	if (record->kind == SIDEBAND_MMAP) {
		on_mmap(tracker, process, record);
	} else if (record->kind == SIDEBAND_EXIT) {
		process->ended = record->time;
		process->leader_gone |= record->tid == record->pid;
	}
	return process;
}

struct process *tracker_process(struct tracker *tracker, int32_t pid, uint64_t time)
{
	struct process *process = processes_find(&tracker->processes, pid, time);

	if (process || !tracker->live || pid <= 0 || processes_latest(&tracker->processes, pid))
		return process;
	return adopt(tracker, pid);
}

void tracker_shrink(struct tracker *tracker, uint64_t time, size_t least)
{
	struct process *process;
	size_t cursor = 0;

	while (tracker->has_procfs && (process = hashset_next(&tracker->processes.set, &cursor))) {
		if (process->sampled < time && mappings_count(process->mappings) >= MAX(least, 1)) {
			mappings_put(process->mappings);
			process->mappings = NULL;
			process->is_partial = true;
		}
	}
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
	tracker->scan_additions = 0;
}

void tracker_clear(struct tracker *tracker)
{
	processes_clear(&tracker->processes);
	threads_clear(&tracker->threads);
	files_clear(&tracker->files);
	root_put(tracker->own_root);
	hashset_clear(&tracker->roots.set, NULL);
}
