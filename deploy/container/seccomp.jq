# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# Turns a container runtime's default seccomp profile into one that also allows what memlens needs:
#   jq -f seccomp.jq /usr/share/containers/seccomp.json >memlens-seccomp.json
["bpf", "perf_event_open"] as $needed
| .syscalls |= map(.names -= $needed | select(.names != []))
	+ [{names: $needed, action: "SCMP_ACT_ALLOW"}]
