/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Gives each interval's workloads what the kernel has counted for their cgroups meanwhile. */
#pragma once

#include "profile/profile.h"

struct usage_meter;

/* Notes where the counters of the present cgroups stand. 0 or -ENOMEM. */
int usage_meter_new(struct usage_meter **out);
void usage_meter_free(struct usage_meter *meter);

/*
 * For an interval that ends with a COMMAND, whose memory and cgroup may be gone by then. Returns
 * a descriptor, or -errno. Call usage_meter_poll() whenever it is readable.
 */
int usage_meter_start_polling(struct usage_meter *meter);
void usage_meter_poll(struct usage_meter *meter, const struct profile *interval);

/*
 * Fills the workloads of each dump of @interval, whose rows have WORKLOAD_KEYS. All get the same
 * workloads and usage. Short of memory, all get none.
 */
void usage_meter_fill(struct usage_meter *meter, struct profile *interval, bool last);
