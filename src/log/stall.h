/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sampling blocks SIGINT and SIGTERM, so a write that stalls has to look for them itself. */
#pragma once

#include "util/base.h"

/* Whether SIGINT or SIGTERM has come and is still blocked. Safe in a signal handler. */
bool stop_is_pending(void);

/* Interrupts the main thread's system call once a second, to run @handler. NULL ends that. */
void interrupt_each_second(void (*handler)(int));
