/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a program writes to /dev/testspe: operations that it claims to have run on this CPU. */
#pragma once

#include <linux/types.h>

struct test_operations {
	__u64 count, ip, address;
	__u32 events;
	__u16 latency, source;
	__u8 store;
	__u8 patient; /* fail with EAGAIN rather than let the buffer fill */
	__u8 collide;
	__u8 cut; /* the hardware gives up in the middle of the record */
};
