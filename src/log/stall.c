// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "log/stall.h"

#include <signal.h>
#include <sys/time.h>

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
