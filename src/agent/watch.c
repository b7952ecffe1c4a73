// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/watch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/sysfile.h"

static int32_t process_of(int32_t tid)
{
	static const char field[] = "\nTgid:";
	char status[1024];
	const char *at;

	if (sysfile_read(status, sizeof(status), "/proc/%d/status", tid))
		return tid;
	at = strstr(status, field);
	return at ? (int32_t)strtol(at + strlen(field), NULL, 10) : tid;
}

int watch_open(struct watch *watch, struct sampler_options *options, struct error *err)
{
	for (size_t i = 0; i < options->pid_count; i++) {
		long fd;

		options->pids[i] = process_of(options->pids[i]);
		fd = syscall(SYS_pidfd_open, options->pids[i], 0);
		if (fd < 0)
			return fail(err, -errno, "--pid %d: %s\nCheck the id with `ps`.",
				    options->pids[i], strerror(errno));
		watch->fds[watch->count++] = (int)fd;
	}
	return 0;
}

bool watch_remove(struct watch *watch, size_t index)
{
	close(watch->fds[index]);
	watch->fds[index] = watch->fds[--watch->count];
	return !watch->count;
}

void watch_close(struct watch *watch)
{
	while (watch->count)
		watch_remove(watch, 0);
}
