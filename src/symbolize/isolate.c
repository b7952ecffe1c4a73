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

/* The symbolizer is itself the process that may spin or crash alone. */
void *isolate_run(const struct isolation *job, uint64_t *spent_us)
{
	void *answer = mmap(NULL, job->answer_size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (answer == MAP_FAILED)
		return NULL;
	job->run(job->question, answer);
	return answer;
}

void isolate_release(const struct isolation *job, void *answer)
{
	if (answer)
		munmap(answer, job->answer_size);
}
