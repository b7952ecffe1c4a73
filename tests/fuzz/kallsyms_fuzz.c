// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A saved list of kernel symbols. */
#include "../unit/memfile.h"
#include "symbolize/kallsyms.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const uint64_t addresses[] = { 1,
					      0xffffffff81000010,
					      0xffffffff82000000,
					      0xffffffffc0001000,
					      0xffffffffc0100000,
					      UINT64_MAX };
	struct kallsyms *table;
	struct symbol symbol;
	uint64_t found;

	if (kallsyms_new(memfile(data, size), size & 1, &table))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++)
		if ((!kallsyms_symbol(table, addresses[i], &symbol) ||
		     !kallsyms_data_symbol(table, addresses[i], &symbol)) &&
		    (addresses[i] < symbol.start || addresses[i] >= symbol.end))
			abort();
	kallsyms_address(table, "_stext", &found);
	kallsyms_free(table);
	return 0;
}
