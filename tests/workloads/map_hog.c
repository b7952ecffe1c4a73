// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Spends its time in BPF map calls, during which the kernel skips sampling programs. */
#include <linux/bpf.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define VALUE_BYTES (1 << 20)

int main(int argc, char **argv)
{
	static char value[VALUE_BYTES];
	static union bpf_attr create = { .map_type = BPF_MAP_TYPE_ARRAY,
					 .key_size = sizeof(uint32_t),
					 .value_size = VALUE_BYTES,
					 .max_entries = 1 };
	static union bpf_attr lookup;
	static uint32_t key;

	if (argc != 2)
		return 2;
	lookup.map_fd = syscall(SYS_bpf, BPF_MAP_CREATE, &create, sizeof(create));
	lookup.key = (uintptr_t)&key;
	lookup.value = (uintptr_t)value;
	while ((double)clock() / CLOCKS_PER_SEC < strtod(argv[1], NULL))
		if (syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &lookup, sizeof(lookup)))
			return 1;
	return 0;
}
