// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "track/finder.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "track/procfs.h"
#include "track/safe_open.h"
#include "util/channel.h"
#include "util/clock.h"

/* With xino, overlayfs puts the number of the layer into an inode number's top bits. */
#define OVERLAY_INODE_MASK ((1ULL << 48) - 1)

/* File dates come from a coarser clock than records do. */
#define DATE_SLACK_NS (20 * NS_PER_MS)

struct search {
	const struct file_search *wanted;
	const char *path;
};

static bool has_path(int handle, const char *wanted)
{
	char link[48], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/thread-self/fd/%d", handle);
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
static bool is_file(int handle, const struct search *search, bool mapped_there)
{
	const struct file_id *id = &search->wanted->id;
	struct statfs fs;
	struct stat st;

	if (fstat(handle, &st) || !S_ISREG(st.st_mode))
		return false;
	if (st.st_ino == id->inode && st.st_dev == id->device)
		return true;
	if (fstatfs(handle, &fs))
		return false;
	if (fs.f_type == BTRFS_SUPER_MAGIC)
		return st.st_ino == id->inode && !major(id->device);
	return fs.f_type == OVERLAYFS_SUPER_MAGIC &&
	       (!((st.st_ino ^ id->inode) & OVERLAY_INODE_MASK) ||
		(mapped_there && has_path(handle, search->path)));
}

static int verified(int handle, const struct search *search, bool mapped_there)
{
	if (handle < 0)
		return -ENOENT;
	if (is_file(handle, search, mapped_there))
		return handle;
	close(handle);
	return -ENOENT;
}

/* These links reach deleted files too. The first needs fewer capabilities, and takes no lock. */
static int find_in_process(const struct search *search)
{
	const struct file_search *wanted = search->wanted;
	char path[96];
	int handle;

	if (!wanted->task)
		return -ESRCH;
	snprintf(path, sizeof(path), "/proc/%d/exe", wanted->task);
	handle = verified(open(path, O_PATH | O_CLOEXEC), search, true);
	if (handle >= 0)
		return handle;
	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, wanted->task,
		 wanted->start, wanted->end);
	return verified(open(path, O_PATH | O_CLOEXEC), search, true);
}

static int find_under(const struct search *search, int root_fd)
{
	return root_fd < 0 ? -ENOENT : verified(safe_handle(root_fd, search->path), search, false);
}

static int find_by_path(const struct search *search, const int *roots, size_t count)
{
	const struct file_search *wanted = search->wanted;
	int handle = find_under(search, roots[0]);

	/* The process may have entered a container, or one of its ancestors did, since its exec. */
	for (size_t i = 0; handle < 0 && i < MAX_FAMILY && wanted->family[i]; i++) {
		char path[32];
		int root_fd;

		snprintf(path, sizeof(path), "/proc/%d/root", wanted->family[i]);
		root_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
		handle = find_under(search, root_fd);
		close_fds(&root_fd, 1);
	}
	/*
	 * What `docker exec` starts has no ancestor in the container, but has neighbours there.
	 * Only a block device makes the inode number proof enough in a stranger's root.
	 */
	for (size_t i = 1; handle < 0 && i < (major(wanted->id.device) ? count : 2); i++)
		handle = find_under(search, roots[i]);
	return handle;
}

/*
 * What is still mapped is what runs, whatever its dates say. But a mapping vouches only for the
 * time since it was made, and earlier processes may have run other contents from the same inode.
 */
static int find_still_mapped(const struct search *search, struct file_version *version)
{
	uint64_t known = MAX(version->mapped, version->stamp ? version->checked : 0);
	uint64_t since = search->wanted->since;
	struct file_version now = { .mapped = known };
	int handle = find_in_process(search);

	if (handle >= 0 && file_has_changed(&now, handle, 0)) {
		/* The process may have ended, and the file been written, just before that check. */
		close(handle);
		handle = find_in_process(search);
	}
	if (handle < 0)
		return handle;
	if (now.rewritten && since > known && !version->rewritten) {
		now.mapped = version->mapped;
		now.rewritten = MIN(now.rewritten, since);
		*version = now;
	} else if (!version->stamp) {
		now.rewritten = 0;
		*version = now;
	}
	if (version->stamp == now.stamp)
		version->checked = now.checked;
	version->state = now.state;
	return handle;
}

int finder_find(struct file_search *wanted, const char *path, int held, const int *roots,
		size_t count)
{
	const struct search search = { wanted, path };
	struct file_version *version = &wanted->version;
	int handle;

	if (held >= 0 && !file_has_changed(version, held, 0))
		return fcntl(held, F_DUPFD_CLOEXEC, 0);
	handle = find_still_mapped(&search, version);
	if (handle >= 0)
		return handle;
	handle = find_by_path(&search, roots, count);
	if (handle >= 0 && file_has_changed(version, handle, 0)) {
		close(handle);
		return -ESTALE;
	}
	if (!version->stamp)
		version->checked = now_ns();
	return handle;
}

/* A linker unlinks its old output, and the new one tends to get the same inode number. */
static bool is_reused(int fd, const struct file_id *id)
{
	unsigned long generation = 0;

	return id->generation && !ioctl(fd, FS_IOC_GETVERSION, &generation) &&
	       (uint32_t)generation != (uint32_t)id->generation;
}

/* `perf inject --jit` makes up the generation of the files that it writes. */
static bool is_injected(const char *path, const struct file_id *id)
{
	return id->generation == 1 && !fnmatch("jitted-*.so", basename(path), 0);
}

int finder_open_recorded(const struct file_search *wanted, const char *path, int root_fd)
{
	const struct build_id *id = &wanted->build_id;
	int fd = safe_open(root_fd, path);
	struct stat st;
	bool same_device;

	if (fd < 0 || (id->size && !id->ambiguous))
		return fd;
	/* Without one build id to go by, the inode may still show that it has been replaced. */
	same_device = !fstat(fd, &st) && st.st_dev == wanted->id.device;
	if (same_device && st.st_ino == wanted->id.inode &&
	    (is_injected(path, &wanted->id) || !is_reused(fd, &wanted->id)))
		return fd;
	if (!id->ambiguous && (!same_device || wanted->has_symfs))
		return fd;
	close(fd);
	return -ESTALE;
}

int finder_open_perf_map(struct perf_map_owner *owner, int32_t task, const char *path, int root_fd)
{
	uint64_t started = clock_ns(CLOCK_REALTIME) - (now_ns() - owner->since), written;
	struct stat st = { 0 };
	char map[32];
	int fd;

	if (!owner->own_pid && task)
		owner->task = procfs_forked_from(task);
	if (owner->task)
		procfs_identity(owner->task, &owner->own_pid, &owner->uid);
	snprintf(map, sizeof(map), "/tmp/perf-%d.map", owner->own_pid);
	fd = owner->own_pid ? safe_open(root_fd, *path ? path : map) : -ENOENT;
	if (fd < 0)
		return fd;
	/* /tmp is open to all, and keeps the maps of earlier processes that had this PID. */
	fstat(fd, &st);
	written = timespec_ns(st.st_mtim);
	if ((!st.st_uid || owner->uid == ANY_USER || st.st_uid == owner->uid) &&
	    (!owner->since || written + DATE_SLACK_NS >= started))
		return fd;
	close(fd);
	return -ESTALE;
}
