// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/bpf/explain.h"

#include <stdlib.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "collect/bpf/kernel_types.h"
#include "collect/bpf/ring.h"
#include "util/sysfile.h"

#define DEBIAN_PARANOID 3

bool has_capability(int capability)
{
	/* Not cap_get_proc(), which allocates: a lack of memory is no lack of privilege. */
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];

	return !capget(&header, sets) &&
	       (sets[CAP_TO_INDEX(capability)].effective & (1U << capability % 32));
}

long kernel_setting(const char *name)
{
	char value[32] = "";

	sysfile_read(value, sizeof(value), "/proc/sys/kernel/%s", name);
	return strtol(value, NULL, 10);
}

bool perf_needs_admin(void)
{
	return kernel_setting("perf_event_paranoid") >= DEBIAN_PARANOID;
}

static bool in_user_namespace(void)
{
	char map[128];

	return !sysfile_read(map, sizeof(map), "/proc/self/uid_map") && !strstr(map, "4294967295");
}

static bool explain_descriptors(int code, const char *call, struct error *err)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	if (code == -EMFILE)
		error_format(
			err, false,
			"%s: %s (EMFILE): the limit is %llu file descriptors, and memlens needs up to 6 per CPU\n"
			"Raise the hard limit with `ulimit -n 65536`, or LimitNOFILE= in a systemd unit.",
			call, strerror(-code), (unsigned long long)limit.rlim_cur);
	else if (code == -ENFILE)
		error_format(err, false,
			     "%s: the system has no file descriptors left (ENFILE)\n"
			     "Raise the sysctl fs.file-max.",
			     call);
	return code == -EMFILE || code == -ENFILE;
}

static bool explain_privilege(const char *call, int code, struct error *err)
{
	bool admin = has_capability(CAP_SYS_ADMIN);
	bool bpf = admin || has_capability(CAP_BPF), perfmon = admin || has_capability(CAP_PERFMON);

	if (!bpf || !perfmon)
		error_format(
			err, false,
			"%s: %s: sampling needs privileges, and this process lacks %s\n"
			"Run it with sudo, or grant CAP_BPF and CAP_PERFMON. `memlens report` needs neither.",
			call, strerror(-code),
			bpf	? "CAP_PERFMON" :
			perfmon ? "CAP_BPF" :
				  "CAP_BPF and CAP_PERFMON");
	else if (in_user_namespace())
		error_format(
			err, false,
			"%s: %s: capabilities inside a user namespace do not count for sampling\n"
			"Run it as the host's root, in a container that is not rootless.",
			call, strerror(-code));
	else
		return false;
	return true;
}

static void explain_policy(const char *call, int code, struct error *err)
{
	if (prctl(PR_GET_SECCOMP) > 0)
		error_format(
			err, false,
			"%s: %s although we have the capabilities, and a seccomp filter is on\n"
			"Allow the system calls bpf and perf_event_open in its profile.",
			call, strerror(-code));
	else
		error_format(err, false,
			     "%s: %s although we have the capabilities\n"
			     "Look for an SELinux or AppArmor denial in the audit log.",
			     call, strerror(-code));
}

void explain_load_failure(int code, struct error *err)
{
	static const char call[] = "loading the BPF program";
	bool refused = code == -EPERM || code == -EACCES || code == -ENOSYS;
	char lockdown[64];

	if (explain_descriptors(code, call, err) || (refused && explain_privilege(call, code, err)))
		return;
	if (code == -EPERM || code == -ENOSYS)
		explain_policy(call, code, err);
	else if (access(KERNEL_BTF, R_OK))
		error_format(
			err, false,
			"the kernel's BTF is missing: " KERNEL_BTF ": %s\n"
			"Boot a kernel built with CONFIG_DEBUG_INFO_BTF=y; in a container, mount /sys.",
			strerror(errno));
	else if (!sysfile_read(lockdown, sizeof(lockdown), "/sys/kernel/security/lockdown") &&
		 strstr(lockdown, "[confidentiality]"))
		error_format(
			err, false,
			"kernel lockdown is at \"confidentiality\", so BPF may not read samples\n"
			"Boot with lockdown=integrity.");
	else if (code == -ESRCH)
		error_format(err, false,
			     "%s: cannot parse " KERNEL_BTF "\n"
			     "It is damaged, or of a newer format than this memlens reads.",
			     call);
	else if (code == -ENOMEM || code == -E2BIG)
		error_format(err, false, "%s: out of memory\nRaise the limit or lower --map-size.",
			     call);
	else
		error_format(
			err, false,
			"%s: %s\n"
			"`memlens doctor` checks the kernel's features, and MEMLENS_DEBUG=1 shows the details.",
			call, strerror(-code));
}

static void explain_locked_memory(struct error *err)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &limit);
	error_format(
		err, false,
		"no locked memory is left for perf's ring buffers: all profilers of this user share kernel.perf_event_mlock_kb (%ld KiB a CPU), and RLIMIT_MEMLOCK adds only %llu KiB\n"
		"Grant CAP_IPC_LOCK, or raise the limit with `ulimit -l` or LimitMEMLOCK= in a systemd unit.",
		kernel_setting("perf_event_mlock_kb"), (unsigned long long)limit.rlim_cur >> 10);
}

void explain_open_failure(int code, const char *event, unsigned int cpu, struct error *err)
{
	static const char call[] = "perf_event_open";

	if (explain_descriptors(code, call, err))
		return;
	if (code == RING_OVER_LIMIT) {
		explain_locked_memory(err);
		return;
	}
	if (code == -EBUSY) {
		error_format(
			err, false,
			"the event %s is taken on CPU %u: another program is using SPE, or has the PMU to itself\n"
			"End that program, or use --source timer.",
			event, cpu);
		return;
	}
	if (code == -ENXIO) {
		error_format(
			err, false,
			"the event %s needs a PMU register that the hypervisor withholds (ENXIO), as KVM does with the load latency threshold of PEBS\n"
			"Use --source timer here, or run memlens on the host.",
			event);
		return;
	}
	if (code != -EPERM && code != -EACCES && code != -ENOSYS) {
		error_format(err, false,
			     "the kernel refuses the event %s on CPU %u: %s\n"
			     "`memlens doctor` shows which sources work here.",
			     event, cpu, strerror(-code));
		return;
	}
	if (explain_privilege(call, code, err))
		return;
	if (perf_needs_admin() && !has_capability(CAP_SYS_ADMIN))
		error_format(
			err, false,
			"%s: %s: kernel.perf_event_paranoid is %ld, where CAP_PERFMON is not enough\n"
			"Run `sysctl kernel.perf_event_paranoid=2`, or grant CAP_SYS_ADMIN.",
			call, strerror(-code), kernel_setting("perf_event_paranoid"));
	else
		explain_policy(call, code, err);
}
