/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What an inode says about its contents at one moment. */
#pragma once

#include "util/base.h"

/* The times are in nanoseconds. All is 0 for a file that nobody has looked at. */
struct file_state {
	uint64_t size, modified, changed, links;
};

/* All 0 unless @fd is a regular file. */
struct file_state file_state_of(int fd);

/* False, with errno set to ESTALE, if the file may have been written since @state was taken. */
bool file_state_holds(const struct file_state *state, int fd);
