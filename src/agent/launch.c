// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/launch.h"

#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXIT_NOT_EXECUTABLE 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNALLED 128
#define GRACE_STEPS 500
#define GRACE_STEP_US 10000

void launch_prepare(struct launch *launch)
{
	const struct sigaction ignore = { .sa_handler = SIG_IGN };

	sigprocmask(SIG_SETMASK, NULL, &launch->mask);
	getrlimit(RLIMIT_NOFILE, &launch->descriptors);
	getrlimit(RLIMIT_MEMLOCK, &launch->locked_memory);
	sigaction(SIGPIPE, &ignore, &launch->on_pipe);
	sigaction(SIGXFSZ, &ignore, &launch->on_size);
}

static _Noreturn void become_command(const struct launch *launch, char *const *argv, int report)
{
	int null = launch->silenced ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;

	for (int fd = STDIN_FILENO; null >= 0 && fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	sigaction(SIGPIPE, &launch->on_pipe, NULL);
	sigaction(SIGXFSZ, &launch->on_size, NULL);
	setrlimit(RLIMIT_NOFILE, &launch->descriptors);
	setrlimit(RLIMIT_MEMLOCK, &launch->locked_memory);
	sigprocmask(SIG_SETMASK, &launch->mask, NULL);
	execvp(argv[0], argv);
	_exit(write(report, &errno, sizeof(errno)) < 0 ? EXIT_NOT_EXECUTABLE : EXIT_NOT_FOUND);
}

int launch_start(struct launch *launch, char *const *argv, struct error *err)
{
	int report[2], failure = 0;
	pid_t pid;

	/* An inherited SIG_IGN would have the kernel discard the exit status. */
	signal(SIGCHLD, SIG_DFL);
	/* Orphans then stay our descendants, which is how BPF knows them. */
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) || pipe2(report, O_CLOEXEC))
		return fail(err, -errno, "cannot start %s: %s", argv[0], strerror(errno));
	pid = fork();
	if (!pid)
		become_command(launch, argv, report[1]);
	if (pid < 0)
		failure = errno;
	close(report[1]);
	if (pid > 0 && read(report[0], &failure, sizeof(failure)) > 0)
		waitpid(pid, NULL, 0);
	close(report[0]);
	if (!failure) {
		launch->pid = pid;
		return 0;
	}
	error_format(err, false, "cannot run %s: %s\nCheck its name, its mode and PATH.", argv[0],
		     strerror(failure));
	err->status = failure == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE;
	return -failure;
}

bool launch_reap(struct launch *launch)
{
	bool ended = false;
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid != launch->pid)
			continue;
		launch->status =
			WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
		launch->pid = 0;
		ended = true;
	}
	return ended;
}

void launch_end(struct launch *launch, int signal)
{
	if (launch->pid && signal)
		kill(launch->pid, signal);
	for (int step = 0; step < 2 * GRACE_STEPS && launch->pid && !launch_reap(launch); step++) {
		if (step == GRACE_STEPS)
			kill(launch->pid, SIGKILL);
		usleep(GRACE_STEP_US);
	}
}
