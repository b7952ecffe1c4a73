/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What every BPF program needs. */
#pragma once

#include <linux/bpf.h>
#include <linux/bpf_perf_event.h>
#include <linux/errno.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "kernel.h"
#include "probe.h"

/* A call that the verifier keeps even if the result goes unused, so make it where it is needed. */
static __always_inline const struct task_struct *current_task(void)
{
	return bpf_get_current_task_btf();
}
