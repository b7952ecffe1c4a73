/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Follows pointers forwards through one function, to learn what each instruction touches. */
#pragma once

#include "symbolize/interpreter.h"

/*
 * Adds a struct typed_access for each access that is certain, in order of address. With @fixed,
 * the code is not position-independent, so a plain number may be an address. -E2BIG or -ENOMEM.
 */
int dataflow_run(struct debuginfo *info, const struct routine *routine, bool fixed,
		 struct buffer *accesses);
