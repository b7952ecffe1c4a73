/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* --max-cpu: chooses the sampling rate from what memlens itself has cost lately. */
#pragma once

#include "util/base.h"

struct budget {
	double limit;	   /* as a share of the machine; 0 is none */
	double asked_freq; /* never exceeded */
	double freq;
	double share;	      /* used in the latest window */
	uint64_t since, used; /* the start of the window, and our CPU time then */
	unsigned int over;    /* windows in a row */
	uint64_t under_ns;    /* how long it has been well below */
};

/* Takes the time and our CPU time so far, on a machine of @cpus. True if .freq changed. */
bool budget_update(struct budget *budget, uint64_t now, uint64_t used, unsigned int cpus);
