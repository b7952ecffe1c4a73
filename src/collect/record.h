/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kernel's sideband records, which look the same in a live ring and in perf.data. */
#pragma once

#include <linux/perf_event.h>

#include "collect/sink.h"

/*
 * Decodes a whole record of header->size untrusted bytes, at any alignment; out->name points into
 * it. The time is left 0, since its place depends on the attr.
 * Returns 0, -ENOENT for a record of another type, or -EBADMSG for a damaged one.
 */
int record_decode(const void *record, struct sideband *out);
