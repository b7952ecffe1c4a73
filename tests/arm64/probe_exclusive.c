// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Sets real breakpoints in two functions with exclusive sequences, and calls each function once
 * for each. A line has how the place was chosen, the function, the place and the hits. A thread
 * that makes no progress takes all MOST_HITS.
 */
#include <elf.h>
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "arch/code.h"
#include "collect/bpf/bursts.h"

#define MOST_HITS 50
#define WIDTH 4

#define FUNCTION(name, text)            \
	void name(long *words);         \
	extern const char name##_end[]; \
	__asm__(".pushsection .text; .balign 4;" #name ":" text "\n" #name "_end: .popsection")

/* Each has an ordinary load ahead of its sequence. The second has one within, out of line. */
FUNCTION(add, "ldr x3, [x0, #64]; lsl x3, x3, #1;"
	      "1: ldxr x1, [x0]; add x1, x1, x3; stxr w2, x1, [x0];"
	      "cbnz w2, 1b; ret");
FUNCTION(swap, "ldr x3, [x0, #64]; lsl x3, x3, #1;"
	       "1: ldaxr x1, [x0]; b 3f; 2: stlxr w2, x4, [x0]; cbnz w2, 1b;"
	       "ret; 3: ldr x4, [x0, #128]; add x4, x4, x3; b 2b");

struct function {
	const char *name;
	void (*run)(long *words);
	const char *end;
};

static int find_function(void *ctx, uint64_t address, uint64_t *start, uint64_t *end)
{
	*start = (uintptr_t)((struct function *)ctx)->run;
	*end = (uintptr_t)((struct function *)ctx)->end;
	return 0;
}

static ssize_t read_code(void *ctx, uint64_t address, void *buf, size_t size)
{
	uint64_t start, end;

	find_function(ctx, address, &start, &end);
	if (address < start || address >= end)
		return -ENOENT;
	size = MIN(size, end - address);
	memcpy(buf, (const void *)address, size);
	return (ssize_t)size;
}

static void try_probe(struct bursts *bursts, const char *choice, const struct function *function,
		      uint64_t ip, struct probe probe)
{
	const struct burst_request request = { probe };
	uint64_t place = ip + probe.offset;
	long words[32] = { 0 };

	if (!(probe.flags & PROBE_VALID))
		return;
	if (burst_start(bursts, 0, gettid(), place, MOST_HITS, &request))
		errx(1, "cannot start a burst");
	function->run(words);
	printf("%s %s %lu %u\n", choice, function->name, (place - (uintptr_t)function->run) / WIDTH,
	       burst_end(bursts, 0)->hits);
}

int main(void)
{
	struct function functions[] = { { "add", add, add_end }, { "swap", swap, swap_end } };
	struct bursts *bursts;
	struct error error;

	if (bursts_new(NULL, &bursts, &error))
		errx(1, "%s", error.text);
	for (struct function *at = functions; at < functions + ARRAY_SIZE(functions); at++) {
		const struct code_source source = { EM_AARCH64, find_function, read_code, at };
		struct code *code;

		if (code_new(&source, &code))
			errx(1, "cannot decode");
		for (uint64_t ip = (uintptr_t)at->run; ip < (uintptr_t)at->end; ip += WIDTH) {
			try_probe(bursts, "after", at, ip, code_probe(code, ip));
			try_probe(bursts, "on", at, ip, code_probe_on(code, ip));
			try_probe(bursts, "forced", at, ip, (struct probe){ .flags = PROBE_VALID });
		}
		code_free(code);
	}
	bursts_free(bursts);
	return 0;
}
