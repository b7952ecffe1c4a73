// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/writer_file.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/writer_gzip.h"
#include "output/writer_tail.h"
#include "util/clock.h"

#define PRIVATE_MODE 0600

static bool is_standard_output(const char *path)
{
	return !path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
}

static bool is_compressed(const struct log_file *file)
{
	const char *suffix = file->path ? strrchr(file->path, '.') : NULL;

	return suffix && !strcmp(suffix, ".gz");
}

const char *log_file_name(const struct log_file *file)
{
	return file->path ?: "standard output";
}

static int fail_file(const struct log_file *file, const char *verb, int code, struct error *err)
{
	static const struct {
		int code;
		const char *remedy;
	} remedies[] = {
		{ ENOSPC, "; free some space" },
		{ EDQUOT, "; free some space" },
		{ EFBIG, "; raise the limit on file size, or rotate below it" },
		{ EPIPE, "; its reader is gone" },
		{ ENXIO, "; nothing reads from it" },
		{ ENOENT, "; create its folder" },
		{ EISDIR, "; name a file in it" },
		{ EACCES, "; choose a place that this user may write to" },
		{ EROFS, "; choose a place that can be written to" },
	};
	const char *remedy = "";

	for (size_t i = 0; i < ARRAY_SIZE(remedies); i++)
		if (remedies[i].code == -code)
			remedy = remedies[i].remedy;
	errno = -code;
	return fail(err, code, "cannot %s %s: %m%s", verb, log_file_name(file), remedy);
}

/* Whoever may write to the folder could otherwise aim our privileges at any file. */
static int open_private(struct log_file *file, int flags, struct error *err)
{
	struct stat link, status;
	bool linked = !lstat(file->path, &link) && S_ISLNK(link.st_mode);

	if (linked && link.st_uid && link.st_uid != geteuid())
		return fail(err, -ELOOP,
			    "%s is a symbolic link of another user; remove it, or name its target",
			    file->path);
	file->fd =
		open(file->path, flags | O_CREAT | O_CLOEXEC | O_NOCTTY | (linked ? 0 : O_NOFOLLOW),
		     PRIVATE_MODE);
	if (file->fd < 0)
		return fail_file(file, "open", -errno, err);
	file->regular = !fstat(file->fd, &status) && S_ISREG(status.st_mode);
	/* Some file systems have no modes to change, and are of use all the same. */
	if (file->regular && (status.st_mode & S_IRWXO))
		fchmod(file->fd, status.st_mode & (S_IRWXU | S_IRWXG));
	file->end = 0;
	file->was_missing = false;
	return 0;
}

static int open_log(struct log_file *file, struct error *err)
{
	struct stat status;
	/* Mending needs to read; but a FIFO that we could read would never lack a reader. */
	bool special = !stat(file->path, &status) && !S_ISREG(status.st_mode);

	return open_private(file, (special ? O_WRONLY : O_RDWR) | O_APPEND | O_NONBLOCK, err);
}

static void adopt_standard_output(struct log_file *file)
{
	struct stat status;

	file->fd = STDOUT_FILENO;
	file->regular = !fstat(file->fd, &status) && S_ISREG(status.st_mode);
}

void log_file_close(struct log_file *file)
{
	if (!file->path || file->fd < 0)
		return;
	close(file->fd);
	file->fd = -1;
}

void log_file_release(struct log_file *file)
{
	log_file_close(file);
	free(file->path);
}

/* Takes the last @size bytes back, unless somebody else has changed the file since. */
static void unwrite(int fd, size_t size)
{
	off_t end = lseek(fd, 0, SEEK_CUR);
	struct stat status;

	if (!fstat(fd, &status) && status.st_size == end && !ftruncate(fd, end - (off_t)size))
		lseek(fd, end - (off_t)size, SEEK_SET);
}

static int write_all(struct log_file *file, const char *bytes, size_t size)
{
	/* Small pieces tell a slow reader from one that has stopped. */
	size_t piece = file->regular ? size : PIPE_BUF, done = 0;
	int ret = 0;

	while (!ret && done < size) {
		ssize_t wrote;

		file->waiting_since = file->regular ? 0 : now_ns();
		wrote = write(file->fd, bytes + done, MIN(piece, size - done));
		if (wrote > 0)
			done += wrote;
		else if (wrote && errno == EAGAIN)
			poll(&(struct pollfd){ file->fd, POLLOUT }, 1, -1);
		else if (!wrote || errno != EINTR)
			ret = wrote ? -errno : -EIO;
	}
	file->waiting_since = 0;
	if (ret && done && file->regular)
		unwrite(file->fd, done);
	return ret;
}

/* Copies the file from @start on to PATH.damaged. */
static int set_aside(struct log_file *file, off_t start, struct error *err)
{
	char path[PATH_MAX + 16], block[16384];
	struct log_file aside = { .path = path, .fd = -1 };
	ssize_t got = 0;
	int ret;

	snprintf(path, sizeof(path), "%s.damaged", file->path);
	ret = open_log(&aside, err);
	if (ret)
		return ret;
	for (; !ret && (got = pread(file->fd, block, sizeof(block), start)); start += got)
		ret = got < 0 ? -errno : write_all(&aside, block, got);
	log_file_close(&aside);
	if (ret)
		return fail_file(&aside, "write", ret, err);
	notice("%s ended in bytes that are not gzip; they are now in %s", file->path, path);
	return 0;
}

/* Makes the file end where a dump can start. It is open, regular and locked. */
static int mend(struct log_file *file, struct error *err)
{
	off_t size = lseek(file->fd, 0, SEEK_END);
	struct tail tail = { TAIL_WHOLE };
	int ret = 0;

	if (size > 0 && size != file->end)
		ret = (is_compressed(file) ? tail_of_gzip : tail_of_text)(file->fd, size, &tail);
	if (ret)
		return fail_file(file, "read", ret, err);
	if (tail.kind == TAIL_FOREIGN)
		return fail(
			err, -EINVAL,
			"%s is not a whole gzip file, so dumps behind it could not be read; move it away",
			file->path);
	if (tail.kind == TAIL_DAMAGED && (ret = set_aside(file, tail.start, err)))
		return ret;
	if (tail.kind == TAIL_OPEN_LINE)
		ret = write_all(file, "\n", 1);
	else if (tail.kind != TAIL_WHOLE && ftruncate(file->fd, tail.start))
		ret = -errno;
	if (ret)
		return fail_file(file, "mend the end of", ret, err);
	if (tail.kind == TAIL_TORN)
		notice("%s ended in %lld bytes of an unfinished dump; removed them", file->path,
		       (long long)(size - tail.start));
	file->end = lseek(file->fd, 0, SEEK_END);
	return 0;
}

int log_file_open(struct log_file *file, const struct writer_options *options, struct error *err)
{
	bool named = !is_standard_output(options->path);
	struct stat status;
	int ret;

	file->fd = -1;
	file->rotate_size = options->rotate_size;
	file->rotate_keep = options->rotate_keep;
	if (file->rotate_size &&
	    (!named || (!lstat(options->path, &status) && !S_ISREG(status.st_mode))))
		return fail_usage(
			err,
			"--rotate-size needs -o with a regular file, not a pipe, device or link");
	if (!named) {
		adopt_standard_output(file);
		return 0;
	}
	file->path = strdup(options->path);
	if (!file->path)
		return fail_memory(err);
	ret = open_log(file, err);
	if (ret == -ENXIO && !stat(file->path, &status) && S_ISFIFO(status.st_mode))
		return 0;
	/* If another memlens holds the lock, the first append mends instead. */
	if (ret || !file->regular || flock(file->fd, LOCK_EX | LOCK_NB))
		return ret;
	ret = mend(file, err);
	flock(file->fd, LOCK_UN);
	/* A full disk may not stay full. */
	return ret == -ENOSPC ? 0 : ret;
}

static char *rotated_name(const struct log_file *file, unsigned int age, char name[PATH_MAX + 16])
{
	snprintf(name, PATH_MAX + 16, age ? "%s.%u" : "%s", file->path, age);
	return name;
}

/* Each step is one rename, and the gap that a crash leaves is where the next rotation stops. */
static int rotate(const struct log_file *file)
{
	char from[PATH_MAX + 16], to[PATH_MAX + 16];
	struct stat status;
	unsigned int age = 1;

	if (!file->rotate_keep)
		return unlink(file->path) ? -errno : 0;
	while (age < file->rotate_keep && !lstat(rotated_name(file, age, to), &status))
		age++;
	for (; age; age--)
		if (rename(rotated_name(file, age - 1, from), rotated_name(file, age, to)))
			return -errno;
	return 0;
}

/* Whether the path should be opened again, SIGHUP or not. */
static bool has_moved(struct log_file *file, bool patient)
{
	struct stat named, opened;
	bool was_missing = file->was_missing;

	if (fstat(file->fd, &opened))
		return true;
	file->was_missing = stat(file->path, &named);
	/* logrotate, between its rename and its create, must not find a file of ours in the way. */
	if (file->was_missing)
		return was_missing || !patient || !opened.st_nlink;
	return named.st_dev != opened.st_dev || named.st_ino != opened.st_ino;
}

/* Opens the file that the path names now, and if it is regular, locks and mends it. */
static int prepare(struct log_file *file, struct error *err)
{
	int ret;

	/* The lock keeps two of us from taking each other's half-written dump for a torn one. */
	if (file->fd >= 0 && file->regular)
		flock(file->fd, LOCK_EX);
	if (file->fd < 0 || has_moved(file, !file->rotate_size)) {
		log_file_close(file);
		ret = open_log(file, err);
		if (ret)
			return ret;
		if (file->regular)
			flock(file->fd, LOCK_EX);
	}
	return file->regular ? mend(file, err) : 0;
}

static int make_room(struct log_file *file, size_t size, struct error *err)
{
	int ret;

	if (!file->regular || !file->rotate_size || !file->end ||
	    file->end + size <= file->rotate_size)
		return 0;
	ret = rotate(file);
	if (ret)
		return fail_file(file, "rotate", ret, err);
	log_file_close(file);
	return prepare(file, err);
}

static int append(struct log_file *file, const char *bytes, size_t size, struct error *err)
{
	int ret = file->path ? prepare(file, err) ?: make_room(file, size, err) : 0;

	if (!ret && (ret = write_all(file, bytes, size)))
		ret = fail_file(file, "write to", ret, err);
	/* Closing also empties a FIFO of the half dump that its last reader left. */
	if (ret) {
		log_file_close(file);
	} else if (file->path && file->regular) {
		file->end += (off_t)size;
		flock(file->fd, LOCK_UN);
	}
	return ret;
}

int log_file_append(struct log_file *file, const char *bytes, size_t size, struct error *err)
{
	char *member = NULL;
	int ret = is_compressed(file) ? gzip_compress(bytes, size, &member, &size) : 0;

	if (ret)
		return fail_file(file, "compress a dump for", ret, err);
	ret = append(file, member ?: bytes, size, err);
	free(member);
	return ret;
}

int write_whole(const char *path, const void *bytes, size_t size, struct error *err)
{
	struct log_file file = { .path = is_standard_output(path) ? NULL : (char *)path, .fd = -1 };
	/* A pprof profile is gzip already. */
	bool packed = size >= GZIP_MAGIC_SIZE && !memcmp(bytes, GZIP_SIGNATURE, GZIP_MAGIC_SIZE);
	char *member = NULL;
	int ret = 0;

	if (is_compressed(&file) && !packed && (ret = gzip_compress(bytes, size, &member, &size)))
		return fail_file(&file, "compress", ret, err);
	if (file.path)
		ret = open_private(&file, O_WRONLY | O_TRUNC, err);
	else
		adopt_standard_output(&file);
	if (!ret && (ret = write_all(&file, member ?: bytes, size)))
		ret = fail_file(&file, "write to", ret, err);
	/* NFS tells of a full disk only now. */
	if (file.path && file.fd >= 0 && close(file.fd) && !ret)
		ret = fail_file(&file, "write to", -errno, err);
	free(member);
	return ret;
}

int write_check(const char *path, struct error *err)
{
	const struct log_file file = { .path = (char *)path };
	char folder[PATH_MAX];
	struct stat status;

	if (is_standard_output(path))
		return 0;
	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		return fail_file(&file, "write to", -EISDIR, err);
	snprintf(folder, sizeof(folder), "%s", path);
	if (!faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) ||
	    (errno == ENOENT && !faccessat(AT_FDCWD, dirname(folder), W_OK, AT_EACCESS)))
		return 0;
	return fail_file(&file, "write to", -errno, err);
}
