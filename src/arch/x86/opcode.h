/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Gives the common x86-64 instructions their key in the opcode cache, without decoding them. */
#pragma once

#include "arch/isa.h"

struct opcode_key x86_64_opcode_key(const struct bytes *bytes);
