// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A perf map or a jitdump that arrives in two parts. */
#include <string.h>

#include "../unit/memfile.h"
#include "symbolize/jitmap.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfile(data, size / 2);
	struct symbol symbol;
	struct jitmap *map;

	if (jitmap_new(fd, &map))
		abort();
	if (size % 2)
		jitmap_be_strict(map);
	jitmap_refresh(map);
	jitmap_symbol(map, 0x1000, &symbol);
	if (write(fd, data + size / 2, size - size / 2) < 0)
		abort();
	jitmap_refresh(map);
	for (uint64_t address = 0; address < 0x3000; address += 0x108)
		if (!jitmap_symbol(map, address, &symbol) &&
		    (address < symbol.start || address >= symbol.end ||
		     strchr(symbol.name, '\033')))
			abort();
	jitmap_free(map);
	return 0;
}
