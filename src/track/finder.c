// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "track/finder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "track/procfs.h"
#include "track/safe_open.h"
#include "util/clock.h"

#define MAX_ANCESTORS 8
/* With xino, overlayfs puts the number of the layer into an inode number's top bits. */
#define OVERLAY_INODE_MASK ((1ULL << 48) - 1)

int32_t finder_task(const struct tracker *tracker, const struct process *process)
{
	if (!tracker->has_procfs || process->replaced)
		return 0;
	if (!process->leader_gone)
		return process->pid;
	/* A leader that has exited shows no memory and no root. */
	return process->counted && process->threads <= 0 ? 0 : procfs_other_thread(process->pid);
}

void finder_update_root(struct tracker *tracker, struct process *process)
{
	int32_t task = finder_task(tracker, process);
	struct root *root;
	char path[32];

	if (!task)
		return;
	snprintf(path, sizeof(path), "/proc/%d/root", task);
	root = roots_open(&tracker->roots, path);
	if (root) {
		root_put(process->root);
		process->root = root;
	}
}

static bool has_path(int handle, const char *wanted)
{
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	if (readlink(link, path, sizeof(path) - 1) <= 0)
		return false;
	path[path_length(path)] = '\0';
	return !strcmp(path, wanted);
}

/*
 * stat() and the kernel's records disagree on two filesystems. btrfs gives each subvolume a device
 * of its own. Records of overlayfs may describe the layer below, where a file that was copied up
 * even has another inode.
 */
static bool is_file(int handle, const struct file *file, bool mapped_there)
{
	struct statfs fs;
	struct stat st;

	if (fstat(handle, &st) || !S_ISREG(st.st_mode))
		return false;
	if (st.st_ino == file->id.inode && st.st_dev == file->id.device)
		return true;
	if (fstatfs(handle, &fs))
		return false;
	if (fs.f_type == BTRFS_SUPER_MAGIC)
		return st.st_ino == file->id.inode && !major(file->id.device);
	return fs.f_type == OVERLAYFS_SUPER_MAGIC &&
	       (!((st.st_ino ^ file->id.inode) & OVERLAY_INODE_MASK) ||
		(mapped_there && has_path(handle, file->path)));
}

static int verified(int handle, const struct file *file, bool mapped_there)
{
	if (handle < 0)
		return -ENOENT;
	if (is_file(handle, file, mapped_there))
		return handle;
	close(handle);
	return -ENOENT;
}

/* These links reach deleted files too. The second needs fewer capabilities. */
static int find_in_process(const struct tracker *tracker, const struct process *process,
			   const struct mapping *mapping)
{
	int32_t task = finder_task(tracker, process);
	char path[96];
	int handle;

	if (!task)
		return -ESRCH;
	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, task,
		 mapping->start, mapping->end);
	handle = verified(open(path, O_PATH | O_CLOEXEC), mapping->file, true);
	if (handle >= 0)
		return handle;
	snprintf(path, sizeof(path), "/proc/%d/exe", task);
	return verified(open(path, O_PATH | O_CLOEXEC), mapping->file, true);
}

static int find_under(int root_fd, const struct file *file)
{
	return verified(safe_handle(root_fd, file->path), file, false);
}

/* The process may have entered a container, or one of its ancestors did, since its exec. */
static int find_in_family(const struct tracker *tracker, const struct process *process,
			  const struct file *file)
{
	int handle = -ENOENT;

	for (int i = 0; tracker->has_procfs && process && handle < 0 && i < MAX_ANCESTORS; i++) {
		char path[32];
		int root_fd;

		snprintf(path, sizeof(path), "/proc/%d/root", process->pid);
		root_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (root_fd >= 0) {
			handle = find_under(root_fd, file);
			close(root_fd);
		}
		process = processes_latest(&tracker->processes, process->parent_pid);
	}
	return handle;
}

static int find_by_path(const struct tracker *tracker, const struct process *process,
			const struct file *file)
{
	int handle = process->root ? find_under(process->root->fd, file) : -ENOENT;

	if (handle < 0)
		handle = find_in_family(tracker, process, file);
	return handle < 0 ? find_under(tracker->own_root->fd, file) : handle;
}

/* What `docker exec` starts has no ancestor in the container, but has neighbours there. */
static int find_anywhere(const struct tracker *tracker, const struct file *file)
{
	const struct root *root;
	int handle = -ENOENT;
	size_t cursor = 0;

	/* Only a block device makes the inode number proof enough in a stranger's root. */
	while (major(file->id.device) && handle < 0 &&
	       (root = hashset_next(&tracker->roots.set, &cursor)))
		handle = find_under(root->fd, file);
	return handle;
}

/* On the clock of the records; 0 for a date in the future or before the boot. */
static uint64_t monotonic(struct statx_timestamp date)
{
	uint64_t now = now_ns();
	uint64_t age = clock_ns(CLOCK_REALTIME) - (date.tv_sec * NS_PER_SECOND + date.tv_nsec);

	return age < now ? now - age : 0;
}

/*
 * From when on a mapping of the inode needs an entry of its own, or 0 if the inode still has the
 * contents that were first mapped. Its dates tell only of the last write, and there may have been
 * others: what was mapped between two looks, and before that write, cannot be known.
 *
 * `cp -p` puts the modification time back and leaves only the change time as a trace. A rename or
 * a chmod sets that too, so it counts only where the caller must be @wary.
 */
static uint64_t changed_at(struct file *file, int handle, bool wary)
{
	struct statx st = { 0 };
	uint64_t stamp, touched, written;

	if (file->rewritten)
		return file->rewritten;
	if (statx(handle, "", AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &st))
		return UINT64_MAX;
	stamp = hash_bytes(&st.stx_mtime, sizeof(st.stx_mtime), st.stx_size) | 1;
	touched = st.stx_ctime.tv_sec * NS_PER_SECOND + st.stx_ctime.tv_nsec;
	/* An unlink is no write. */
	wary = wary && st.stx_nlink;
	if (file->stamp && stamp == file->stamp && (!wary || touched == file->touched))
		return 0;
	if (file->stamp)
		return MAX(file->checked, 1);
	file->touched = touched;
	written = MAX(monotonic(st.stx_mtime), monotonic(st.stx_btime));
	if (wary)
		written = MAX(written, monotonic(st.stx_ctime));
	if (written > file->mapped)
		file->rewritten = written;
	else
		file->stamp = stamp;
	return file->rewritten;
}

int finder_hold(struct tracker *tracker, const struct process *process,
		const struct mapping *mapping, uint64_t time)
{
	struct file *file = mapping->file;
	/* Records come in batches, and one look at the file does for a whole batch. */
	bool looked = time < file->checked, by_path;
	int handle = file->handle;
	uint64_t changed;

	if (looked && file->stamp)
		return 0;
	if (handle < 0)
		handle = find_in_process(tracker, process, mapping);
	by_path = handle < 0;
	if (by_path && !looked)
		handle = find_by_path(tracker, process, file);
	if (handle < 0) {
		file->checked = now_ns();
		return handle;
	}
	/* Only a process that still has the file vouches for it. One seen before may have gone and
	 * come back. */
	changed = changed_at(file, handle, by_path || file->stamp);
	if (!changed)
		file->checked = now_ns();
	if (handle != file->handle)
		files_hold(&tracker->files, file, handle);
	return changed && changed <= time ? -ESTALE : 0;
}

int finder_open(struct tracker *tracker, const struct process *process,
		const struct mapping *mapping)
{
	struct file *file = mapping->file;
	int handle, fd;

	if (file->handle >= 0 && !changed_at(file, file->handle, true))
		return safe_reopen(file->handle);
	/* What is still mapped is what runs, whatever its dates say. */
	handle = find_in_process(tracker, process, mapping);
	if (handle < 0) {
		handle = find_by_path(tracker, process, file);
		if (handle < 0)
			handle = find_anywhere(tracker, file);
		if (handle < 0)
			return handle;
		if (changed_at(file, handle, true)) {
			close(handle);
			return -ESTALE;
		}
	}
	changed_at(file, handle, false);
	fd = safe_reopen(handle);
	files_hold(&tracker->files, file, handle);
	return fd;
}
