// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/target.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/vfs.h>
#include <unistd.h>

#define PRIVATE_MODE 0600

bool is_standard_output(const char *path)
{
	return !path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout");
}

bool target_is_compressed(const struct output_target *target)
{
	const char *suffix = target->path ? strrchr(target->path, '.') : NULL;

	return suffix && !strcmp(suffix, ".gz");
}

const char *target_name(const struct output_target *target)
{
	return target->path ?: "standard output";
}

int target_fail(const struct output_target *target, const char *verb, int code, struct error *err)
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
		{ EINTR, "; gave up waiting for its reader" },
		{ ENOENT, "; create its folder" },
		{ EISDIR, "; name a file in it" },
		{ EACCES, "; choose a place that this user may write to" },
		{ EROFS, "; choose a place that can be written to" },
	};
	const char *remedy = "";

	if (!code)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(remedies); i++)
		if (remedies[i].code == -code)
			remedy = remedies[i].remedy;
	errno = -code;
	return fail(err, code, "cannot %s %s: %m%s", verb, target_name(target), remedy);
}

static bool gives_up(const struct output_target *target, uint64_t since)
{
	return target->interruptible && now_ns() - since > PATIENCE_NS && stop_is_pending();
}

/* Whoever may write to the folder could otherwise aim our privileges at any file. */
int target_open(struct output_target *target, int flags, struct error *err)
{
	struct stat link, status;
	bool linked = !lstat(target->path, &link) && S_ISLNK(link.st_mode);
	uint64_t start = now_ns();

	if (linked && link.st_uid && link.st_uid != geteuid())
		return fail(err, -ELOOP,
			    "%s is a symbolic link of another user; remove it, or name its target",
			    target->path);
	flags |= O_CREAT | O_CLOEXEC | O_NOCTTY | (linked ? 0 : O_NOFOLLOW);
	do
		target->fd = open(target->path, flags, PRIVATE_MODE);
	while (target->fd < 0 && errno == EINTR && !gives_up(target, start));
	if (target->fd < 0)
		return target_fail(target, "open", -errno, err);
	target->regular = !fstat(target->fd, &status) && S_ISREG(status.st_mode);
	target->found_mode = target->regular && (status.st_mode & S_IRWXO) ? status.st_mode : 0;
	/* Some file systems have no modes to change, and are of use all the same. */
	if (target->found_mode)
		fchmod(target->fd, status.st_mode & (S_IRWXU | S_IRWXG));
	return 0;
}

void target_adopt_standard_output(struct output_target *target)
{
	struct stat status;

	target->fd = STDOUT_FILENO;
	target->regular = !fstat(target->fd, &status) && S_ISREG(status.st_mode);
}

static bool is_unnamed_pipe(const char *path)
{
	struct statfs system;

	return !(path ? statfs(path, &system) : fstatfs(STDOUT_FILENO, &system)) &&
	       system.f_type == PIPEFS_MAGIC;
}

static bool is_connection(int fd)
{
	int type;

	return !getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) }) &&
	       type != SOCK_DGRAM;
}

int target_watch(const char *path, bool pipes)
{
	struct output_target target = { .path = is_standard_output(path) ? NULL : (char *)path,
					.fd = -1 };
	bool piped = pipes && is_unnamed_pipe(target.path);
	struct stat status;

	if (!target.path)
		target.fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	else if (piped || (!stat(target.path, &status) && S_ISCHR(status.st_mode)))
		target_open(&target, O_WRONLY | O_NONBLOCK, NULL);
	/* A terminal that has hung up already answers EIO. */
	if (target.fd < 0 || piped || (pipes && is_connection(target.fd)) || isatty(target.fd) ||
	    errno == EIO)
		return target.fd;
	close(target.fd);
	return -1;
}

/* Takes the last @size bytes back, unless somebody else has changed the file since. */
static void unwrite(int fd, size_t size)
{
	off_t end = lseek(fd, 0, SEEK_CUR);
	struct stat status;

	if (!fstat(fd, &status) && status.st_size == end && !ftruncate(fd, end - (off_t)size))
		lseek(fd, end - (off_t)size, SEEK_SET);
}

int target_write(struct output_target *target, const char *bytes, size_t size)
{
	/* Small pieces tell a slow reader from one that has stopped. */
	size_t piece = target->regular ? size : PIPE_BUF, done = 0;
	uint64_t moved = now_ns();
	int ret = 0;

	while (!ret && done < size) {
		ssize_t wrote;

		target->waiting_since = target->regular ? 0 : moved;
		wrote = write(target->fd, bytes + done, MIN(piece, size - done));
		if (wrote > 0) {
			done += wrote;
			moved = now_ns();
		} else if (!wrote || (errno != EAGAIN && errno != EINTR)) {
			ret = wrote ? -errno : -EIO;
		} else if (gives_up(target, moved)) {
			ret = -EINTR;
		} else {
			poll(&(struct pollfd){ target->fd, POLLOUT }, 1, -1);
		}
	}
	target->waiting_since = 0;
	if (ret && done && target->regular)
		unwrite(target->fd, done);
	return ret;
}

bool stop_is_pending(void)
{
	sigset_t pending;

	return !sigpending(&pending) &&
	       (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM));
}

void interrupt_each_second(void (*handler)(int))
{
	const struct timeval period = { .tv_sec = handler ? 1 : 0 };

	if (handler)
		sigaction(SIGALRM, &(struct sigaction){ .sa_handler = handler }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL);
}
