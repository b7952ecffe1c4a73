/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Names for events that a recording leaves unnamed, spelt as perf would print them. */
#pragma once

#include <linux/perf_event.h>

#include "util/base.h"

void attr_name(const struct perf_event_attr *attr, char *buf, size_t size);
