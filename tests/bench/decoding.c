// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Usage: decoding FILE all|no-opcode-cache|no-readahead <ADDRESSES
 * Prints the CPU milliseconds that it takes to name and decode each hexadecimal address. The
 * linker's --wrap sends the calls to both caches through here.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arch/code.h"
#include "arch/opcode_cache.h"
#include "symbolize/binary.h"
#include "symbolize/readahead.h"
#include "util/clock.h"

// NOLINTBEGIN(bugprone-reserved-identifier)
typeof(opcode_cache_length) __real_opcode_cache_length, __wrap_opcode_cache_length;
typeof(opcode_cache_effect) __real_opcode_cache_effect, __wrap_opcode_cache_effect;
typeof(readahead_read) __real_readahead_read, __wrap_readahead_read;

static bool with_cache, with_readahead;

unsigned int __wrap_opcode_cache_length(struct opcode_cache *cache, const struct isa *isa,
					const struct bytes *bytes)
{
	return with_cache ? __real_opcode_cache_length(cache, isa, bytes) :
			    isa->length(isa, *bytes);
}

int __wrap_opcode_cache_effect(struct opcode_cache *cache, const struct isa *isa,
			       const struct bytes *bytes, struct effect *effect)
{
	return with_cache ? __real_opcode_cache_effect(cache, isa, bytes, effect) :
			    isa->effect(isa, *bytes, effect);
}

ssize_t __wrap_readahead_read(struct readahead *ahead, const struct code_source *source,
			      uint64_t address, void *buf, size_t size)
{
	return with_readahead ? __real_readahead_read(ahead, source, address, buf, size) :
				source->read(source->ctx, address, buf, size);
}
// NOLINTEND(bugprone-reserved-identifier)

static int function_of(void *binary, uint64_t address, uint64_t *start, uint64_t *end)
{
	return binary_function(binary, address, start, end);
}

static ssize_t read_of(void *binary, uint64_t address, void *buf, size_t size)
{
	return binary_read(binary, address, buf, size);
}

int main(int argc, char **argv)
{
	uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct binary *binary;
	struct symbol symbol;
	struct code *code;
	char line[32];

	if (argc != 3 || binary_new(open(argv[1], O_RDONLY), NULL, &binary) ||
	    code_new(&(struct code_source){ binary_machine(binary), function_of, read_of, binary },
		     &code))
		return 1;
	with_cache = strcmp(argv[2], "no-opcode-cache");
	with_readahead = strcmp(argv[2], "no-readahead");
	while (fgets(line, sizeof(line), stdin)) {
		uint64_t address = strtoull(line, NULL, 16);

		binary_symbol(binary, address, &symbol);
		code_blame(code, address, IP_AFTER);
	}
	printf("%.2f\n", (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - began) / NS_PER_MS);
	code_free(code);
	binary_free(binary);
	return 0;
}
