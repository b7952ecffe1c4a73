// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Probes its own loads from the first page of FILE, without the self-test, which fails under
 * emulation. Prints the hits and the reads that BPF made. Usage: probe_mapping FILE
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "arch/host.h"
#include "collect/bpf/bursts.h"

#define HITS 32

int main(int argc, char **argv)
{
	struct burst_request request = { .probe.recipe = host_load_recipe() };
	int fd = argc == 2 ? open(argv[1], O_RDWR) : -1, ret;
	char *page = mmap(NULL, PROBE_PAGE_BYTES, PROT_READ, MAP_SHARED, fd, 0);
	const struct burst_result *result;
	unsigned int reads = 0;
	struct bursts *bursts;
	struct error error;

	if (page == MAP_FAILED)
		err(1, "cannot map the file");
	if (bursts_new(NULL, &bursts, &error))
		errx(1, "%s", error.text);
	for (size_t i = 0; i < BURST_ADDRESSES; i++)
		request.earlier[i] = (uintptr_t)page + i * CACHELINE_BYTES;
	ret = burst_start(bursts, 0, gettid(), (uintptr_t)host_load, HITS, &request);
	if (ret)
		errx(1, "cannot start a burst: %s", strerror(-ret));
	for (size_t i = 0; i < (size_t)2 * HITS; i++)
		host_load(page + i * i * 52 % PROBE_PAGE_BYTES);
	result = burst_end(bursts, 0);
	for (int kind = 0; kind < READ_KINDS; kind++)
		for (int i = 0; i < READ_RESULTS; i++)
			reads += result->reads[kind][i];
	printf("%u %u\n", result->hits, reads);
	return 0;
}
