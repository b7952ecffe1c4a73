// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/privileges.h"

#include <bpf/bpf.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#include "collect/bpf/explain.h"

void privileges_report(void)
{
	if (!has_capability(CAP_SYS_PTRACE))
		notice("without CAP_SYS_PTRACE, functions of other users' processes and of containers may be [unknown]");
	else if (!has_capability(CAP_SYS_ADMIN) && !has_capability(CAP_CHECKPOINT_RESTORE))
		notice("without CAP_CHECKPOINT_RESTORE, functions of deleted libraries are [unknown]");
}

/* Before Linux 5.19, unprivileged_bpf_disabled also bars the maps that a process already holds. */
static bool maps_need_privilege(void)
{
	const cap_value_t either[] = { CAP_BPF, CAP_SYS_ADMIN };
	cap_t held = cap_get_proc(), lowered = cap_dup(held);
	bool needed = true;

	if (lowered &&
	    !cap_set_flag(lowered, CAP_EFFECTIVE, ARRAY_SIZE(either), either, CAP_CLEAR) &&
	    !cap_set_proc(lowered)) {
		/* A kernel that allows the call gets as far as the bad descriptor. */
		needed = bpf_map_lookup_elem(-1, NULL, NULL) == -EPERM;
		cap_set_proc(held);
	}
	cap_free(lowered);
	cap_free(held);
	return needed;
}

static bool is_needed(cap_value_t capability, bool writes_files, bool has_command)
{
	switch (capability) {
	case CAP_PERFMON:  /* events are opened again on hotplug and on a change of period */
	case CAP_IPC_LOCK: /* and so are rings */
	case CAP_SYS_PTRACE:
	case CAP_CHECKPOINT_RESTORE:
	case CAP_DAC_READ_SEARCH:
		return true;
	case CAP_BPF:
		return maps_need_privilege();
	case CAP_SYS_ADMIN:
		return perf_needs_admin() || !has_capability(CAP_PERFMON) ||
		       !has_capability(CAP_CHECKPOINT_RESTORE) ||
		       (!has_capability(CAP_BPF) && maps_need_privilege());
	case CAP_DAC_OVERRIDE:
		return writes_files || !has_capability(CAP_DAC_READ_SEARCH);
	case CAP_KILL: /* the command may have changed its user */
		return has_command;
	default:
		return false;
	}
}

int privileges_drop(bool writes_files, bool has_command, struct error *err)
{
	cap_t kept = cap_init();
	int ret = 0;

	if (!kept)
		return fail_memory(err);
	for (cap_value_t capability = 0; capability < (cap_value_t)cap_max_bits(); capability++) {
		if (is_needed(capability, writes_files, has_command) &&
		    has_capability(capability)) {
			cap_set_flag(kept, CAP_PERMITTED, 1, &capability, CAP_SET);
			cap_set_flag(kept, CAP_EFFECTIVE, 1, &capability, CAP_SET);
		}
	}
	/* Without no_new_privs, root would get everything back with one exec. */
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || cap_set_proc(kept))
		ret = fail(err, -errno,
			   "cannot drop privileges: %s\nAllow the system calls prctl and capset.",
			   strerror(errno));
	cap_free(kept);
	return ret;
}
