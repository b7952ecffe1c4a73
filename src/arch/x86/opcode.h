/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sorts the common x86-64 instructions into forms, without decoding them. */
#pragma once

#include "arch/isa.h"

struct form x86_64_form(const struct bytes *bytes);
