/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Leads from a sampled address to its object, and has files found and loaded on the way. */
#pragma once

#include "attribute/locator_state.h"

/* @locator is all zero. Keeps @options. Call locator_release() after a failure too. */
int locator_init(struct locator *locator, const struct resolver_options *options,
		 struct error *err);
void locator_release(struct locator *locator);

void locator_sideband(struct locator *locator, const struct sideband *record);

/* Releases what only samples older than @time could need, and answers unused for @seconds. */
void locator_settle(struct locator *locator, uint64_t time, unsigned int seconds);

/* Takes the replies and answers that have come, and sends what waits. */
void locator_work(struct locator *locator);

/* What @process had mapped at @address when @sample was taken, or NULL. */
const struct mapping *locator_mapping(struct locator *locator, struct process *process,
				      const struct sample *sample, uint64_t address);

/* Finds @address, which need not lie in it, in the file of an executable mapping. */
void locator_find_file(struct locator *locator, const struct process *process,
		       const struct mapping *mapping, uint64_t address, struct location *location);

/* Finds code of the sample's process, or of the kernel. */
void locator_find(struct locator *locator, const struct sample *sample, uint64_t ip, bool kernel,
		  struct location *location);

/* Compiled code, modules and BPF programs come and go, so their names hold only for one sample. */
static inline bool location_lasts(const struct location *location)
{
	return location->file ? !location->compiled :
				!text_compare(location->dso, TEXT(KERNEL_DSO));
}
