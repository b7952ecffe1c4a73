/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Unwinds the copy of a user stack that a recording holds, by the tables that BPF uses live. */
#pragma once

#include "attribute/locator_state.h"

#define MAX_UNWOUND_DEPTH 1024

/* Replaces the stack of a sample with SAMPLE_STACK_COPY by @frames, which it fills. */
void stack_copy_unwind(struct locator *locator, struct sample *sample,
		       uint64_t frames[MAX_UNWOUND_DEPTH]);
