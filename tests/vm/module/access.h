/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a program writes to the test PMU to say that it has just made some memory accesses. */
#pragma once

#include <linux/types.h>

#define ACCESS_FILE "testpmu" /* in debugfs */

/* The hardware has nothing to say for a field that is 0: it stays unflagged, and poisoned. */
struct test_access {
	__u64 count; /* an event with period N makes a sample of every Nth */
	__u64 ip;    /* 0 is the module's own testpmu_site() */
	__u64 data_src;
	__u64 weight;
	__u64 address;
	__u32 store; /* counts as mem-stores, not mem-loads */
	__u32 nmi;   /* deliver from a real NMI rather than with interrupts off */
};
