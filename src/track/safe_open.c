// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "track/safe_open.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#define RACE_RETRIES 4

int safe_handle(int root_fd, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int fd, tries = 0;

	/* EAGAIN: a rename elsewhere kept the kernel from proving that ".." stayed inside. */
	do
		fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
	while (fd < 0 && errno == EAGAIN && ++tries < RACE_RETRIES);
	return fd < 0 ? -errno : fd;
}

/* Files such as /proc/kmsg and trace_pipe pass for regular, but reading them takes data away. */
static bool is_kernel_interface(int handle)
{
	static const unsigned long types[] = {
		PROC_SUPER_MAGIC, SYSFS_MAGIC,	      DEBUGFS_MAGIC,
		TRACEFS_MAGIC,	  CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC,
		BPF_FS_MAGIC,	  SECURITYFS_MAGIC,   EFIVARFS_MAGIC,
	};
	struct statfs fs;

	if (fstatfs(handle, &fs))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if ((unsigned long)fs.f_type == types[i])
			return true;
	return false;
}

int safe_reopen(int handle)
{
	char path[48];
	struct stat st;
	int fd;

	if (fstat(handle, &st))
		return -errno;
	if (!S_ISREG(st.st_mode) || is_kernel_interface(handle))
		return -EINVAL;
	snprintf(path, sizeof(path), "/proc/thread-self/fd/%d", handle);
	/* Without O_NONBLOCK, the holder of a lease could keep us waiting. */
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	/* Where we may, we leave no trace in access times, which also makes each read cheaper. */
	fcntl(fd, F_SETFL, O_NONBLOCK | O_NOATIME);
	return fd;
}

static int reopen_and_close(int handle)
{
	int fd;

	if (handle < 0)
		return handle;
	fd = safe_reopen(handle);
	close(handle);
	return fd;
}

int safe_open(int root_fd, const char *path)
{
	return reopen_and_close(safe_handle(root_fd, path));
}

int safe_open_trusted(const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list args;
	int handle;

	va_start(args, path_format);
	vsnprintf(path, sizeof(path), path_format, args);
	va_end(args);
	handle = open(path, O_PATH | O_CLOEXEC);
	return reopen_and_close(handle < 0 ? -errno : handle);
}
