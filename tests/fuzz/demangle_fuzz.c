// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A symbol's name: our guards must keep libiberty from hanging, crashing or leaking. */
#include <stdlib.h>
#include <string.h>

#include "symbolize/demangle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char name[MAX_MANGLED] = "", buf[MAX_NAME];
	struct demangler demangler = { 0 };

	memcpy(name, data, MIN(size, sizeof(name) - 1));
	if (demangle(&demangler, name, buf) == buf && strnlen(buf, MAX_NAME) == MAX_NAME)
		abort();
	return 0;
}
