// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Makes this kernel treat a breakpoint with BPF as those before 6.1.55 and 6.6 did. They took it
 * for one with a handler of its own, which has to step over the instruction itself.
 */
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 10, 0)
#define HANDLER orig_overflow_handler
#else
#define HANDLER overflow_handler
#endif

static void own_handler(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
}

static int on_install(struct kprobe *probe, struct pt_regs *regs)
{
	struct perf_event *event = (void *)regs_get_kernel_argument(regs, 0);

	if (event->prog)
		event->HANDLER = own_handler;
	return 0;
}

static struct kprobe probe = { .symbol_name = "arch_install_hw_breakpoint",
			       .pre_handler = on_install };

module_driver(probe, register_kprobe, unregister_kprobe);
MODULE_DESCRIPTION("Does not step over breakpoints that have a BPF program");
MODULE_LICENSE("Dual BSD/GPL");
