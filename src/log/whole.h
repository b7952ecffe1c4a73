/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Output that is written once: to standard output or a file, compressed if that ends in .gz. */
#pragma once

#include "util/error.h"

/* Replaces the file with @bytes, and waits until they are written. A full disk leaves it as it was.
 */
int write_whole(const char *path, const void *bytes, size_t size, struct error *err);

/* Whether write_whole() is likely to work: better to hear of a mistyped path before sampling. */
int write_check(const char *path, struct error *err);
