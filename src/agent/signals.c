// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/signals.h"

#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

int signals_catch(struct signals *signals, struct error *err)
{
	static const int caught[] = { SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGWINCH };
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++)
		sigaddset(&set, caught[i]);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signals->fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals->fd < 0)
		return fail(err, -errno,
			    "signalfd: %s\nRaise the limit on file descriptors with `ulimit -n`.",
			    strerror(errno));
	return 0;
}

int signals_take(struct signals *signals, struct launch *launch)
{
	struct signalfd_siginfo info;

	if (read(signals->fd, &info, sizeof(info)) != sizeof(info))
		return NO_EVENT;
	switch (info.ssi_signo) {
	case SIGHUP:
		/* A terminal tells only its session's leader, which the command would have been. */
		if (info.ssi_code == SI_KERNEL && launch->pid && getsid(0) == getpid())
			kill(launch->pid, SIGHUP);
		return LIVE_HANGUP;
	case SIGWINCH:
		return LIVE_RESIZE;
	case SIGCHLD:
		return launch_reap(launch) ? LIVE_END : NO_EVENT;
	default:
		signals->ending = (int)info.ssi_signo;
		signals->shared = info.ssi_code == SI_KERNEL;
		/* Nobody is at a keyboard. Left pending, this ends a last write that stalls. */
		if (!signals->shared)
			raise(SIGTERM);
		return LIVE_END;
	}
}

bool signals_want_end(const struct signals *signals)
{
	sigset_t pending;

	sigpending(&pending);
	return signals->ending || sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM);
}
