// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/isolate.h"

#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/sysfile.h"

#define US_PER_SECOND 1000000
#define FORK_US 200 /* our own part, roughly */

static void limit_memory(size_t more)
{
	char status[4096], *data;
	struct rlimit limit;

	if (sysfile_read(status, sizeof(status), "/proc/self/status") ||
	    !(data = strstr(status, "VmData:")))
		return;
	limit.rlim_cur = limit.rlim_max =
		strtoull(data + strlen("VmData:"), NULL, 10) * 1024 + more;
	setrlimit(RLIMIT_DATA, &limit);
}

static _Noreturn void run_child(const struct isolation *job, void *answer)
{
	static const int fatal[] = { SIGPROF, SIGSEGV, SIGBUS, SIGABRT, SIGFPE };
	const struct itimerval cpu = { .it_value = { (time_t)(job->max_us / US_PER_SECOND),
						     (suseconds_t)(job->max_us % US_PER_SECOND) } };
	sigset_t unblocked;

	/* It must keep no BPF object alive, and print nothing even if a library calls exit(). */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		close(fd);
	close_range(0, UINT_MAX, 0);
	limit_memory(job->max_memory);
	prctl(PR_SET_DUMPABLE, 0);
	sigemptyset(&unblocked);
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++) {
		signal(fatal[i], SIG_DFL);
		sigaddset(&unblocked, fatal[i]);
	}
	sigprocmask(SIG_UNBLOCK, &unblocked, NULL);
	setitimer(ITIMER_PROF, &cpu, NULL);
	job->run(job->question, answer);
	_exit(0);
}

void *isolate_run(const struct isolation *job, uint64_t *spent_us)
{
	void *answer = mmap(NULL, job->answer_size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	struct rusage usage = { 0 };
	pid_t child;

	if (answer == MAP_FAILED)
		return NULL;
	child = fork();
	if (!child)
		run_child(job, answer);
	*spent_us += FORK_US;
	if (child < 0) {
		isolate_release(job, answer);
		return NULL;
	}
	TEMP_FAILURE_RETRY(wait4(child, NULL, 0, &usage));
	timeradd(&usage.ru_utime, &usage.ru_stime, &usage.ru_utime);
	*spent_us += usage.ru_utime.tv_sec * US_PER_SECOND + usage.ru_utime.tv_usec;
	return answer;
}

void isolate_release(const struct isolation *job, void *answer)
{
	if (answer)
		munmap(answer, job->answer_size);
}
