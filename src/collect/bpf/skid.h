/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where this CPU's timer interrupts leave the IP, when a load is waiting for memory. */
#pragma once

#include "model/sample.h"

/* Ticks in a loop whose only slow instruction is a load. */
struct skid {
	unsigned int on, after, elsewhere;
};

/* Samples the calling thread for some 20 ms. 0 or -errno. */
int skid_measure(struct skid *skid);

/* IP_ON or IP_AFTER. IP_AS_IS if the ticks do not tell, as under emulation. */
enum ip_rule skid_verdict(const struct skid *skid);

/* What the user has set, else what is known of the architecture, else what is measured. */
enum ip_rule skid_timer_rule(void);
