// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/log_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "log/gzip.h"
#include "log/schema.h"

#define LOCK_TRIES 50
#define LOCK_RETRY_US 5000
#define SETTLE_US 250000
#define MEND_TRIES 4
#define JSON_SIGNATURE DUMP_START ":"
#define BLOCK_SIZE 16384

/* What an interrupted write left at the end of a log. */
enum tail_kind {
	TAIL_WHOLE,
	TAIL_OPEN_LINE, /* lacks a newline, but is no torn dump */
	TAIL_TORN,	/* the start of a dump of ours */
	TAIL_DAMAGED,	/* unknown bytes behind our dumps, at which gzip would stop */
	TAIL_FOREIGN,	/* no whole gzip file, and nothing shows that it is ours */
};

struct tail {
	enum tail_kind kind;
	off_t start;
};

static void log_file_close(struct log_file *file)
{
	if (!file->target.path || file->target.fd < 0)
		return;
	close(file->target.fd);
	file->target.fd = -1;
}

/* Without O_NONBLOCK in @flags, waits until the kernel has broken another process's lease. */
static int open_log(struct log_file *file, int flags, struct error *err)
{
	struct stat status;
	/* Mending needs to read; but a FIFO that we could read would never lack a reader. */
	bool special = !stat(file->target.path, &status) && !S_ISREG(status.st_mode);
	int old = file->target.fd, ret;

	file->end = 0;
	file->was_missing = file->reopen = false;
	file->target.fd = -1;
	ret = target_open(&file->target,
			  (special ? O_WRONLY | O_NONBLOCK : O_RDWR) | O_APPEND | flags, err);
	/* Only now, since nobody can take a lease on a file that we have open. */
	if (old >= 0)
		close(old);
	return ret;
}

/*
 * The lock keeps two of us from taking each other's half-written dump for a torn one. But any
 * reader can hold it for ever, so it is waited for briefly, and not again until it has been free.
 */
static void lock(struct log_file *file)
{
	int tries = file->lockless ? 1 : LOCK_TRIES;

	while ((file->lockless =
			flock(file->target.fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) &&
	       --tries)
		usleep(LOCK_RETRY_US);
	if (file->lockless && !file->told_of_lock)
		notice("another process has locked %s; writing on without the lock",
		       file->target.path);
	file->told_of_lock |= file->lockless;
}

void log_file_release(struct log_file *file)
{
	log_file_close(file);
	free(file->target.path);
}

/* Sets *@found to the last place of @needle that ends by @size, or to -1. */
static int find_last(int fd, off_t size, const char *needle, size_t length, off_t *found)
{
	char block[BLOCK_SIZE];

	*found = -1;
	for (off_t end = size, start = -1; start && *found < 0; end = start + length - 1) {
		const char *at = block;
		ssize_t got;

		start = MAX(end - BLOCK_SIZE, 0);
		got = pread(fd, block, end - start, start);
		if (got < 0)
			return -errno;
		for (; (at = memmem(at, block + got - at, needle, length)); at++)
			*found = start + (at - block);
	}
	return 0;
}

/* Whether the file goes on at @offset with @signature, or ends in the middle of it. */
static bool continues_with(int fd, off_t offset, const char *signature, size_t length)
{
	char bytes[32];
	ssize_t got = pread(fd, bytes, length, offset);

	return got > 0 && !memcmp(bytes, signature, got);
}

struct position {
	int fd;
	off_t offset;
};

static size_t read_more(void *buffer, size_t size, void *data)
{
	struct position *position = data;
	ssize_t got = pread(position->fd, buffer, size, position->offset);

	position->offset += got;
	return got;
}

static int tail_of_text(int fd, off_t size, struct tail *tail)
{
	struct position position = { fd };
	int ret = find_last(fd, size, "\n", 1, &position.offset);
	json_t *dump;

	if (ret)
		return ret;
	tail->start = ++position.offset;
	tail->kind = tail->start == size ? TAIL_WHOLE : TAIL_OPEN_LINE;
	if (!continues_with(fd, tail->start, JSON_SIGNATURE, strlen(JSON_SIGNATURE)))
		return 0;
	/* An editor may have taken the newline from a whole dump. */
	errno = 0;
	dump = json_load_callback(read_more, &position,
				  JSON_DECODE_INT_AS_REAL | JSON_DISABLE_EOF_CHECK, NULL);
	if (!dump && !errno && position.offset == size)
		tail->kind = TAIL_TORN;
	json_decref(dump);
	return 0;
}

static int tail_of_gzip(int fd, off_t size, struct tail *tail)
{
	off_t ours;
	int ret = find_last(fd, size, GZIP_SIGNATURE, sizeof(GZIP_SIGNATURE), &ours);

	if (!ret && ours < 0)
		ret = find_last(fd, size, GZIP_OLD_SIGNATURE, sizeof(GZIP_OLD_SIGNATURE), &ours);
	/* What lies before our last member was whole when that was written. */
	tail->start = MAX(ours, 0);
	ret = ret ?: gzip_skip_members(fd, &tail->start);
	if (ret)
		return ret;
	if (tail->start >= size)
		tail->kind = TAIL_WHOLE;
	else if (continues_with(fd, tail->start, GZIP_SIGNATURE, sizeof(GZIP_SIGNATURE)) ||
		 continues_with(fd, tail->start, GZIP_OLD_SIGNATURE, sizeof(GZIP_OLD_SIGNATURE)))
		tail->kind = TAIL_TORN;
	else
		tail->kind = ours < 0 ? TAIL_FOREIGN : TAIL_DAMAGED;
	return 0;
}

/* Copies the file from @start on to PATH.damaged. */
static int set_aside(struct log_file *file, off_t start, struct error *err)
{
	char path[PATH_MAX + 16], block[16384];
	struct log_file aside = { .target = { .path = path, .fd = -1 } };
	ssize_t got = 0;
	int ret;

	snprintf(path, sizeof(path), "%s.damaged", file->target.path);
	ret = open_log(&aside, O_NONBLOCK, err);
	if (ret)
		return ret;
	for (; !ret && (got = pread(file->target.fd, block, sizeof(block), start)); start += got)
		ret = got < 0 ? -errno : target_write(&aside.target, block, got);
	log_file_close(&aside);
	if (ret)
		return target_fail(&aside.target, "write", ret, err);
	notice("%s ended in bytes that are not gzip; they are now in %s", file->target.path, path);
	return 0;
}

/* Makes the file end where a dump can start. It is open and regular. */
static int try_mend(struct log_file *file, struct error *err)
{
	off_t size = lseek(file->target.fd, 0, SEEK_END);
	struct tail tail = { TAIL_WHOLE };
	int ret = 0;

	if (size > 0 && size != file->end)
		ret = (target_is_compressed(&file->target) ? tail_of_gzip : tail_of_text)(
			file->target.fd, size, &tail);
	if (ret)
		return target_fail(&file->target, "read", ret, err);
	/* Without the lock, only time tells a torn dump from one that is being written. */
	if (file->lockless && tail.kind != TAIL_WHOLE) {
		usleep(SETTLE_US);
		if (lseek(file->target.fd, 0, SEEK_END) != size)
			return -EAGAIN;
	}
	if (tail.kind == TAIL_FOREIGN)
		return fail(
			err, -EINVAL,
			"%s is not a whole gzip file, so dumps behind it could not be read; move it away",
			file->target.path);
	if (tail.kind == TAIL_DAMAGED && (ret = set_aside(file, tail.start, err)))
		return ret;
	if (tail.kind == TAIL_OPEN_LINE)
		ret = target_write(&file->target, "\n", 1);
	else if (tail.kind != TAIL_WHOLE && ftruncate(file->target.fd, tail.start))
		ret = -errno;
	if (ret)
		return target_fail(&file->target, "mend the end of", ret, err);
	if (tail.kind == TAIL_TORN)
		notice("%s ended in %lld bytes of an unfinished dump; removed them",
		       file->target.path, (long long)(size - tail.start));
	file->end = lseek(file->target.fd, 0, SEEK_END);
	return 0;
}

static int mend(struct log_file *file, struct error *err)
{
	int ret = -EAGAIN;

	for (int tries = 0; ret == -EAGAIN && tries < MEND_TRIES; tries++)
		ret = try_mend(file, err);
	if (ret == -EAGAIN)
		return fail(err, ret, "another process keeps writing to %s; choose another file",
			    file->target.path);
	return ret;
}

int log_file_open(struct log_file *file, const struct writer_options *options, struct error *err)
{
	bool named = !is_standard_output(options->path);
	struct stat status;
	int ret;

	file->target.fd = -1;
	file->rotate_size = options->rotate_size;
	file->rotate_keep = options->rotate_keep;
	if (file->rotate_size &&
	    (!named || (!lstat(options->path, &status) && !S_ISREG(status.st_mode))))
		return fail_usage(
			err,
			"--rotate-size needs -o with a regular file, not a pipe, device or link");
	if (!named) {
		target_adopt_standard_output(&file->target);
		return 0;
	}
	file->target.path = strdup(options->path);
	if (!file->target.path)
		return fail_memory(err);
	ret = open_log(file, O_NONBLOCK, err);
	if (ret == -EWOULDBLOCK ||
	    (ret == -ENXIO && !stat(file->target.path, &status) && S_ISFIFO(status.st_mode)))
		return 0;
	/* If another process holds the lock, the first append mends instead. */
	if (ret || !file->target.regular || flock(file->target.fd, LOCK_EX | LOCK_NB))
		return ret;
	ret = mend(file, err);
	flock(file->target.fd, LOCK_UN);
	/* A full disk may not stay full. */
	return ret == -ENOSPC ? 0 : ret;
}

static char *rotated_name(const struct log_file *file, unsigned int age, char name[PATH_MAX + 16])
{
	snprintf(name, PATH_MAX + 16, age ? "%s.%u" : "%s", file->target.path, age);
	return name;
}

/* Each step is one rename, and the gap that a crash leaves is where the next rotation stops. */
static int rotate(const struct log_file *file)
{
	char from[PATH_MAX + 16], to[PATH_MAX + 16];
	struct stat status;
	unsigned int age = 1;

	if (!file->rotate_keep)
		return unlink(file->target.path) ? -errno : 0;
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

	if (fstat(file->target.fd, &opened))
		return true;
	file->was_missing = stat(file->target.path, &named);
	/* logrotate, between its rename and its create, must not find a file of ours in the way. */
	if (file->was_missing)
		return was_missing || !patient || !opened.st_nlink;
	return named.st_dev != opened.st_dev || named.st_ino != opened.st_ino;
}

/* Opens the file that the path names now, and if it is regular, locks and mends it. */
static int prepare(struct log_file *file, struct error *err)
{
	int ret;

	if (file->target.fd >= 0 && file->target.regular)
		lock(file);
	if (file->target.fd < 0 || file->reopen || has_moved(file, !file->rotate_size)) {
		ret = open_log(file, 0, err);
		if (ret)
			return ret;
		if (file->target.regular)
			lock(file);
	}
	return file->target.regular ? mend(file, err) : 0;
}

static int make_room(struct log_file *file, size_t size, struct error *err)
{
	int ret;

	if (!file->target.regular || !file->rotate_size || !file->end ||
	    file->end + size <= file->rotate_size)
		return 0;
	ret = target_fail(&file->target, "rotate", rotate(file), err);
	file->reopen |= !ret;
	return ret ?: prepare(file, err);
}

static int append(struct log_file *file, const char *bytes, size_t size, struct error *err)
{
	int ret = file->target.path ? prepare(file, err) ?: make_room(file, size, err) : 0;

	ret = ret   ?:
		      target_fail(&file->target, "write to",
				  target_write(&file->target, bytes, size), err);
	if (file->target.path && file->target.regular && file->target.fd >= 0) {
		file->end += ret ? 0 : (off_t)size;
		file->reopen = ret;
		flock(file->target.fd, LOCK_UN);
	} else if (ret) {
		/* This empties a FIFO of the half dump that its last reader left. */
		log_file_close(file);
	}
	return ret;
}

int log_file_append(struct log_file *file, const char *bytes, size_t size, struct error *err)
{
	struct buffer member = { 0 };
	int ret = target_is_compressed(&file->target) ? gzip_compress(bytes, size, &member) : 0;

	ret = ret ? target_fail(&file->target, "compress a dump for", ret, err) :
		    append(file, member.bytes ?: bytes, member.size ?: size, err);
	buffer_release(&member);
	return ret;
}
