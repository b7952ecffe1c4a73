/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Opening, as root, files that a profiled process controls. All return a descriptor or -errno. */
#pragma once

#include "util/base.h"

/*
 * A handle (O_PATH) on @path, which like every symlink on the way stays under @root_fd. Taking a
 * handle wakes no driver and waits for no writer.
 */
int safe_handle(int root_fd, const char *path);

/* Opens a handle for reading if it is a regular file with stored contents. Leaves @handle open. */
int safe_reopen(int handle);

/* Both in one step. */
int safe_open(int root_fd, const char *path);

/* For a path of our own choosing, whose symlinks may lead anywhere. */
int safe_open_trusted(const char *path_format, ...) PRINTF(1, 2);
