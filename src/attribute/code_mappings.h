/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lists where a process has which ELF objects, in the form that BPF unwinds by. */
#pragma once

#include "attribute/locator_state.h"
#include "unwind_table.h"

/* As resolver_unwind_mappings(), but for what is on its way it sets locator->waiting. */
void code_mappings_list(struct locator *locator, const struct unwind_request *request,
			struct unwind_process *code, struct unwind_page_key *page);
