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

static uint64_t perf_bit(const struct unwind_isa *isa, unsigned int number)
{
	return 1ULL << (isa->perf_bits ? isa->perf_bits[number] : number);
}

static uint64_t recorded_value(uint64_t mask, const char *recorded, uint64_t bit)
{
	size_t before = __builtin_popcountll(mask & (bit - 1));
	uint64_t value = 0;

	if (mask & bit)
		memcpy(&value, recorded + before * sizeof(value), sizeof(value));
	return value;
}

bool unwind_knows_registers(uint64_t mask)
{
	return isa_of_registers(mask);
}

uint64_t unwind_recorded_link(uint64_t mask, const char *recorded)
{
	for (size_t i = 0; i < ARRAY_SIZE(isas); i++) {
		uint64_t bit = perf_bit(isas[i], isas[i]->followed[UNWIND_LINK]);

		if (!isas[i]->address_bits || !(mask & bit) ||
		    (mask != bit && !isas[i]->knows_registers(mask)))
			continue;
		return recorded_value(mask, recorded, bit) % (1ULL << isas[i]->address_bits);
	}
	return 0;
}

void unwind_order_registers(uint64_t mask, const char *recorded, struct unwind_registers *registers)
{
	const struct unwind_isa *isa = isa_of_registers(mask);

	*registers = (struct unwind_registers){ isa->machine };
	for (unsigned int i = 0; i < isa->register_count; i++)
		registers->values[i] = recorded_value(mask, recorded, perf_bit(isa, i));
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
