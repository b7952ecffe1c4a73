/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Instructions that the self-test of probing runs on this very machine. */
#pragma once

#include "recipe.h"

/* Its first instruction loads from @address, as its recipe says. */
void host_load(const void *address);
struct recipe host_load_recipe(void);

/* Takes a line out of every cache. */
void host_flush(const void *address);
