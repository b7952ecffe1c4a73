/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Keeping no more power than sampling needs, and saying what the lack of some costs. */
#pragma once

#include "util/error.h"

/* One line for each kind of name that this process has no right to read. */
void privileges_report(void);

/* Capabilities belong to a thread, so call this before starting another. */
int privileges_drop(bool writes_files, bool has_command, struct error *err);
