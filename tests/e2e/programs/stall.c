// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Preloaded, it makes a thread lose CPU time once, as a busy hypervisor can. */
#include <dlfcn.h>
#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#define STALL_NS 50000000

int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
	int (*real)(struct pollfd *, nfds_t, const struct timespec *, const sigset_t *) =
		dlsym(RTLD_NEXT, "ppoll");
	static _Thread_local int waits;
	struct timespec used = { 0 };
	int ret = real(fds, count, timeout, mask);

	/* Not at once, since a round that finds the machine idle is free. */
	if (gettid() != getpid() && ++waits == 2)
		while (used.tv_nsec < STALL_NS)
			clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return ret;
}
