// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "arch/unwind.h"

#include <string.h>

static const struct unwind_isa *const isas[] = { &unwind_x86_64, &unwind_arm64 };

const struct unwind_isa *unwind_isa_of(unsigned int machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(isas); i++)
		if (isas[i]->machine == machine)
			return isas[i];
	return NULL;
}

static const struct unwind_isa *isa_of_registers(uint64_t mask)
{
	for (size_t i = 0; i < ARRAY_SIZE(isas); i++)
		if (isas[i]->knows_registers(mask))
			return isas[i];
	return NULL;
}

bool unwind_knows_registers(uint64_t mask)
{
	return isa_of_registers(mask);
}

void unwind_order_registers(uint64_t mask, const char *recorded, struct unwind_registers *registers)
{
	const struct unwind_isa *isa = isa_of_registers(mask);

	*registers = (struct unwind_registers){ isa->machine };
	for (unsigned int i = 0; i < isa->register_count; i++) {
		uint64_t bit = 1ULL << (isa->perf_bits ? isa->perf_bits[i] : i);
		size_t before = __builtin_popcountll(mask & (bit - 1));

		if (mask & bit)
			memcpy(&registers->values[i], recorded + before * sizeof(uint64_t),
			       sizeof(uint64_t));
	}
}

struct unwind_frame unwind_first_frame(const struct unwind_registers *registers)
{
	const struct unwind_isa *isa = unwind_isa_of(registers->machine);
	const uint64_t *values = registers->values;

	return (struct unwind_frame){
		.ip = values[isa->ip],
		.sp = values[isa->sp],
		.values = { values[isa->followed[UNWIND_FP]], values[isa->followed[UNWIND_SPARE]] },
		.address_bits = isa->address_bits,
	};
}
