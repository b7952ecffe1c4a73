// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Which capabilities outlive the start, on kernels with either rule for map calls. */
#include <bpf/bpf.h>
#include <sys/capability.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/privileges.h"
#include "collect/bpf/explain.h"
#include "unit.h"

static bool old_kernel, out_of_memory;

/* Takes the place of libbpf's. */
int bpf_map_lookup_elem(int fd, const void *key, void *value)
{
	bool capable = has_capability(CAP_BPF) || has_capability(CAP_SYS_ADMIN);

	return old_kernel && !capable ? -EPERM : -EBADF;
}

static bool keeps_bpf(void)
{
	pid_t child = fork();
	int status;

	if (!child)
		_exit(privileges_drop(false, false, NULL) ? 2 : has_capability(CAP_BPF));
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFEXITED(status) && WEXITSTATUS(status) < 2);
	return WEXITSTATUS(status);
}

static void cap_bpf_stays_only_where_maps_need_it(void **state)
{
	assert_false(keeps_bpf());
	old_kernel = true;
	assert_true(keeps_bpf());
}

/* Takes the place of libcap's, as it is when memory runs out. */
cap_t cap_get_proc(void)
{
	return out_of_memory ? NULL : cap_get_pid(0);
}

static void lack_of_memory_is_no_lack_of_privilege(void **state)
{
	out_of_memory = true;
	assert_true(has_capability(CAP_PERFMON));
	out_of_memory = false;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cap_bpf_stays_only_where_maps_need_it),
		cmocka_unit_test(lack_of_memory_is_no_lack_of_privilege),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
