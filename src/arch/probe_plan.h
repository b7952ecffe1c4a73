/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Chooses the memory instruction to probe for a timer sample, from the code around it. */
#pragma once

#include "arch/opcode_cache.h"
#include "arch/walk.h"
#include "probe.h"

/*
 * @ip is the sampled one. @before is the start of some instruction a little earlier, or @ip.
 * Being wrong about that is harmless: a breakpoint inside an instruction never fires.
 */
struct probe probe_plan(const struct code_reader *reader, struct opcode_cache *opcodes,
			uint64_t before, uint64_t ip);

/* For the call at @start if it reads its target from memory and has its last byte at @ip. */
struct probe probe_plan_call(const struct code_reader *reader, uint64_t start, uint64_t ip);
