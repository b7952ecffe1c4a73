/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What an SPE record says of its access, and the two tables that records go to. */
#pragma once

#include "collect/spe/decoder.h"
#include "model/counter.h"

enum spe_table { SPE_LOADS, SPE_STORES, SPE_TABLES };

extern const char *const spe_table_names[SPE_TABLES];

/* The codes by which a family of CPUs says where a load found its data. */
struct spe_family;

/* @midr is the CPU's main ID register. NULL if its codes are not known. */
const struct spe_family *spe_family_of(uint64_t midr);

/* Spells a record with SPE_HAS_ACCESS as classify() takes it. @family may be NULL. */
uint64_t spe_data_src(const struct spe_family *family, const struct spe_record *record);

static inline enum spe_table spe_table_of(const struct spe_record *record)
{
	return record->operation & 1 ? SPE_STORES : SPE_LOADS;
}

/* Adds to @counters what the flags of a PERF_RECORD_AUX admit. */
void spe_count_flags(uint64_t flags, uint64_t counters[COUNTER_COUNT]);
