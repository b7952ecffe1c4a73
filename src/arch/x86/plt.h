/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* PLT stubs have no symbols, and linkers lay them out differently, so their code is matched. */
#pragma once

#include "arch/isa.h"

int x86_plt_stub(const struct code_source *source, uint64_t section, uint64_t address,
		 struct plt_stub *stub);
