/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The machine code of one object. Whatever depends on the architecture is behind this header. */
#pragma once

#include "arch/instruction.h"

struct code;

/* The stub around @address in a PLT that starts at @section. 0 or -errno. */
int code_plt_stub(const struct code_source *source, uint64_t section, uint64_t address,
		  struct plt_stub *stub);

/* -ENOTSUP for an architecture that we cannot decode. */
int code_new(const struct code_source *source, struct code **out);
void code_free(struct code *code);

/* Decodes anew each time, so keep the answer. */
struct blame code_blame(struct code *code, uint64_t ip, enum ip_rule rule);

/* For a timer that interrupted at @ip. RECIPE_VALID is clear unless the address is certain. */
struct recipe code_recipe(struct code *code, uint64_t ip);

/* What to probe for a timer that interrupted at @ip. PROBE_VALID is clear if there is nothing. */
struct probe code_probe(struct code *code, uint64_t ip);

/* The same two where the rule is IP_ON, so that the instruction at @ip has yet to run. */
struct recipe code_recipe_on(struct code *code, uint64_t ip);
struct probe code_probe_on(struct code *code, uint64_t ip);

/* 0 or -errno. A byte that starts no instruction comes back as one of size 1. */
int code_disassemble(struct code *code, uint64_t address, struct instruction *instruction);

/* The address @count instructions before the one at @address, or as far as the function allows. */
uint64_t code_rewind(struct code *code, uint64_t address, unsigned int count);
