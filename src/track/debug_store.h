/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Files by build id alone, for recordings and logs: from a debug folder, or from the servers in
 * $DEBUGINFOD_URLS. Both return a descriptor or -errno. The caller must check the file's build id.
 */
#pragma once

#include "track/build_ids.h"

/* @root_fd is that of --symfs, or ours, or -1. */
int debug_store_debug_file(const struct build_id *id, int root_fd);
int debug_store_executable(const struct build_id *id);

bool debug_store_has_servers(void);

/* Why the servers that are listed cannot be asked, or NULL. */
const char *debug_store_problem(void);
