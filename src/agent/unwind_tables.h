/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The unwind tables and mappings that BPF holds: those that it asked for, while their code lasts.
 */
#pragma once

#include "attribute/resolver.h"
#include "collect/bpf/unwind_maps.h"

struct unwind_tables;

/* Both must outlive it. */
int unwind_tables_new(struct unwind_maps *maps, struct resolver *resolver,
		      struct unwind_tables **out);
void unwind_tables_free(struct unwind_tables *tables);

/*
 * Takes BPF's requests, and hands over what the resolver has by now. Call it when BPF has woken
 * us and when answers have come. Returns whether there are questions to send.
 */
bool unwind_tables_work(struct unwind_tables *tables);

void unwind_tables_follow(struct unwind_tables *tables, const struct sideband *record);

/* Drops what belongs to the processes and objects that the resolver has let go. */
void unwind_tables_settle(struct unwind_tables *tables);
