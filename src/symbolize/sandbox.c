// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/sandbox.h"

#include <fcntl.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "util/heap.h"
#include "util/sysfile.h"

/* Libraries allocate without asking, and the allocator wastes some. */
#define MEMORY_SLACK (32 << 20)

static const int allowed_calls[] = {
	SCMP_SYS(brk),		SCMP_SYS(clock_gettime), SCMP_SYS(close),
	SCMP_SYS(dup),		SCMP_SYS(exit_group),	 SCMP_SYS(fstat),
	SCMP_SYS(futex),	SCMP_SYS(getpid),	 SCMP_SYS(gettid),
	SCMP_SYS(lseek),	SCMP_SYS(madvise),	 SCMP_SYS(mremap),
	SCMP_SYS(munmap),	SCMP_SYS(pread64),	 SCMP_SYS(read),
	SCMP_SYS(recvmsg),	SCMP_SYS(rt_sigaction),	 SCMP_SYS(rt_sigprocmask),
	SCMP_SYS(rt_sigreturn), SCMP_SYS(sendmsg),	 SCMP_SYS(sysinfo),
	SCMP_SYS(timer_create), SCMP_SYS(timer_delete),	 SCMP_SYS(timer_settime),
};

/* Each is allowed only where the argument's bits under the mask have this value. */
static const struct limited_call {
	int call;
	unsigned int argument;
	uint64_t mask, value;
} limited_calls[] = {
	{ SCMP_SYS(mmap), 2, PROT_EXEC, 0 },
	{ SCMP_SYS(newfstatat), 3, AT_EMPTY_PATH, AT_EMPTY_PATH }, /* the C library's fstat() */
	{ SCMP_SYS(fcntl), 1, UINT32_MAX, F_GETFD },	   /* libelf checks its descriptor */
	{ SCMP_SYS(write), 0, UINT32_MAX, STDERR_FILENO }, /* a sanitizer's report */
};

static int limit_memory(uint64_t max_memory)
{
	int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
	char status[4096], *data = NULL;
	struct rlimit limit;

	/* When the whole cgroup is short of memory, we are the part that is cheap to replace. */
	if (fd >= 0) {
		dprintf(fd, "1000");
		close(fd);
	}
	if (!sysfile_read(status, sizeof(status), "/proc/self/status"))
		data = strstr(status, "VmData:");
	if (HEAP_IS_SANITIZED || getrlimit(RLIMIT_DATA, &limit))
		return 0;
	max_memory +=
		MEMORY_SLACK + (data ? strtoull(data + strlen("VmData:"), NULL, 10) << 10 : 0);
	limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_cur, max_memory);
	return setrlimit(RLIMIT_DATA, &limit) ? -errno : 0;
}

static int drop_capabilities(void)
{
	cap_t none = cap_init();
	int ret = !none || cap_set_proc(none) ? -errno : 0;

	cap_free(none);
	return ret;
}

/* Other calls fail rather than kill, since libdw tries to open the files that DWARF names. */
static int filter_calls(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	int ret = filter ? 0 : -ENOMEM;

	for (size_t i = 0; !ret && i < ARRAY_SIZE(allowed_calls); i++)
		ret = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed_calls[i], 0);
	for (size_t i = 0; !ret && i < ARRAY_SIZE(limited_calls); i++) {
		const struct limited_call *limited = &limited_calls[i];

		ret = seccomp_rule_add(filter, SCMP_ACT_ALLOW, limited->call, 1,
				       SCMP_CMP(limited->argument, SCMP_CMP_MASKED_EQ,
						limited->mask, limited->value));
	}
	ret = ret ?: seccomp_load(filter);
	seccomp_release(filter);
	return ret;
}

int sandbox_enter(uint64_t max_memory)
{
	int ret = limit_memory(max_memory) ?: drop_capabilities();

	/* A file that crashes us again and again must not fill the disk with core dumps. */
	prctl(PR_SET_DUMPABLE, 0);
	return ret ?: filter_calls();
}
