/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads the maps of the processes that already run, which may have ended by the first drain. */
#pragma once

struct resolver;

/* Waits briefly, and stops where it costs too much. The rest are read when they are sampled. */
void first_scans_run(struct resolver *resolver);
