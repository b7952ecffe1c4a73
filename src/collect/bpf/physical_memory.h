/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the nodes' RAM and the kernel's map of it, whose place is random and not published. */
#pragma once

#include "collect/bpf/program.h"
#include "physical.h"

/* @known is any address in the direct map. 0 or -errno. */
int physical_memory_find(struct program *program, uint64_t known, struct physical_memory *physical);
