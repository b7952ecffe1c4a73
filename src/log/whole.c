// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/whole.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "log/gzip.h"
#include "log/target.h"

#define IRREPLACEABLE 1

/* Owner, mode, ACL and security label. False if @to cannot have them all. */
static bool copy_attributes(int from, const struct stat *status, int to)
{
	char names[4096], value[4096];
	ssize_t size = flistxattr(from, names, sizeof(names));

	if ((size < 0 && errno != ENOTSUP) || fchown(to, status->st_uid, status->st_gid))
		return false;
	/* It may have inherited one from the folder. */
	fremovexattr(to, "system.posix_acl_access");
	for (ssize_t at = 0; at < size; at += (ssize_t)strlen(names + at) + 1) {
		ssize_t length = fgetxattr(from, names + at, value, sizeof(value));

		if (length < 0 || fsetxattr(to, names + at, value, length, 0))
			return false;
	}
	return !fchmod(to, status->st_mode & ACCESSPERMS);
}

/* Some file systems tell of a full disk only now. */
static int sync_file(int fd)
{
	return fsync(fd) && errno != EINVAL ? -errno : 0;
}

/* Renames a finished file over the old one. IRREPLACEABLE if more than content would change. */
static int replace(const struct output_target *old, const struct stat *status, const char *bytes,
		   size_t size)
{
	const char *slash = strrchr(old->path, '/');
	struct output_target fresh = { .regular = true };
	char path[PATH_MAX + 32];
	struct stat named;
	int ret = IRREPLACEABLE;

	if (status->st_nlink != 1 || lstat(old->path, &named) || !S_ISREG(named.st_mode))
		return IRREPLACEABLE;
	snprintf(path, sizeof(path), "%.*s.memlens-XXXXXX",
		 slash ? (int)(slash + 1 - old->path) : 0, old->path);
	fresh.fd = mkostemp(path, O_CLOEXEC);
	if (fresh.fd < 0)
		return IRREPLACEABLE;
	if (copy_attributes(old->fd, status, fresh.fd))
		ret = target_write(&fresh, bytes, size) ?: sync_file(fresh.fd);
	close(fresh.fd);
	/* A file that is mounted into a container cannot be renamed over. */
	if (!ret && rename(path, old->path))
		ret = IRREPLACEABLE;
	if (ret)
		unlink(path);
	return ret;
}

/* Takes all the space first, by filling holes and writing what lies past the old end. */
static int overwrite(struct output_target *target, off_t old_size, const char *bytes, size_t size)
{
	off_t shared = MIN(old_size, (off_t)size);
	int ret;

	if (shared && fallocate(target->fd, 0, 0, shared) && (errno == ENOSPC || errno == EDQUOT))
		return -errno;
	lseek(target->fd, shared, SEEK_SET);
	ret = target_write(target, bytes + shared, size - shared) ?: sync_file(target->fd);
	lseek(target->fd, 0, SEEK_SET);
	if (!ret) {
		/* From here on it holds our text, and stays private whatever happens. */
		target->found_mode = 0;
		ret = target_write(target, bytes, shared);
	}
	return ftruncate(target->fd, ret ? old_size : (off_t)size) && !ret ? -errno : ret;
}

static int write_regular(struct output_target *target, const char *bytes, size_t size)
{
	struct rlimit limit;
	struct stat status;
	sigset_t all, usual;
	int ret;

	if (!getrlimit(RLIMIT_FSIZE, &limit) && size > limit.rlim_cur)
		return -EFBIG;
	if (fstat(target->fd, &status))
		return -errno;
	/* Ctrl-C must leave neither half a file nor a temporary one. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &usual);
	ret = replace(target, &status, bytes, size);
	if (ret == IRREPLACEABLE)
		ret = overwrite(target, status.st_size, bytes, size);
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	return ret;
}

static int write_named(struct output_target *target, const char *bytes, size_t size,
		       struct error *err)
{
	struct stat status;
	bool is_new = lstat(target->path, &status) && errno == ENOENT;
	int ret = target_open(target, O_WRONLY, err);

	if (ret)
		return ret;
	ret = (target->regular ? write_regular : target_write)(target, bytes, size);
	if (ret && target->found_mode)
		fchmod(target->fd, target->found_mode & ACCESSPERMS);
	if (close(target->fd) && !ret)
		ret = -errno;
	if (ret && is_new)
		unlink(target->path);
	return target_fail(target, "write to", ret, err);
}

static void wake(int number)
{
}

int write_whole(const char *path, const void *bytes, size_t size, struct error *err)
{
	struct output_target target = { .path = is_standard_output(path) ? NULL : (char *)path,
					.interruptible = true };
	struct buffer member = { 0 };
	/* A pprof profile is gzip already. */
	int ret = target_is_compressed(&target) && !gzip_recognise(bytes, size) ?
			  gzip_compress(bytes, size, &member) :
			  0;

	interrupt_each_second(wake);
	if (ret) {
		target_fail(&target, "compress", ret, err);
	} else if (target.path) {
		ret = write_named(&target, member.bytes ?: bytes, member.size ?: size, err);
	} else {
		target_adopt_standard_output(&target);
		ret = target_fail(&target, "write to", target_write(&target, bytes, size), err);
	}
	interrupt_each_second(NULL);
	buffer_release(&member);
	return ret;
}

int write_check(const char *path, struct error *err)
{
	const struct output_target target = { .path = (char *)path };
	char folder[PATH_MAX];
	struct stat status;

	if (is_standard_output(path))
		return 0;
	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		return target_fail(&target, "write to", -EISDIR, err);
	snprintf(folder, sizeof(folder), "%s", path);
	if (!faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) ||
	    (errno == ENOENT && !faccessat(AT_FDCWD, dirname(folder), W_OK, AT_EACCESS)))
		return 0;
	return target_fail(&target, "write to", -errno, err);
}
