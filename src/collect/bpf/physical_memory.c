// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/bpf/physical_memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "arch/host.h"
#include "util/clock.h"
#include "util/hashset.h"

static bool read_field(const char *line, const char *name, uint64_t *value)
{
	line += strspn(line, " ");
	if (strncmp(line, name, strlen(name)))
		return false;
	*value = strtoull(line + strlen(name), NULL, 10);
	return true;
}

/* A node's zones come in ascending order, and only those with memory have a start. */
static int read_zones(struct physical_memory *physical, unsigned int page_shift)
{
	FILE *file = fopen("/proc/zoneinfo", "re");
	uint64_t node = 0, frames = 0, first;
	char line[256];

	if (!file)
		return -errno;
	while (fgets(line, sizeof(line), file)) {
		if (read_field(line, "Node ", &node) || read_field(line, "spanned ", &frames) ||
		    !read_field(line, "start_pfn:", &first))
			continue;
		physical->end = MAX(physical->end, (first + frames) << page_shift);
		if (node >= MAX_NODES)
			continue;
		if (!physical->nodes[node].end)
			physical->nodes[node].start = first << page_shift;
		physical->nodes[node].end =
			MAX(physical->nodes[node].end, (first + frames) << page_shift);
		physical->node_count = node + 1;
	}
	fclose(file);
	return physical->end ? 0 : -ENODATA;
}

/* The proof: a word of ours is found at the place that our page tables give for it. */
static bool is_right(const struct kernel_reader *kernel, const struct physical_memory *physical)
{
	volatile uint64_t word = hash_number(now_ns());
	uint64_t frame = kernel->walk(kernel->ctx, (uintptr_t)&word) & physical->mask, found;

	return frame && frame < physical->end &&
	       kernel->read(kernel->ctx,
			    physical->direct_map + frame +
				    (uintptr_t)&word % BIT(SMALLEST_PAGE_SHIFT),
			    &found) &&
	       found == word;
}

int physical_memory_find(const struct kernel_reader *kernel, const struct settings *settings,
			 uint64_t known, struct physical_memory *physical)
{
	struct host_paging paging =
		host_paging(known, settings->page_shift, settings->address_bits);
	int ret = read_zones(physical, settings->page_shift);
	uint64_t word;

	if (ret)
		return ret;
	physical->page_shift = settings->page_shift;
	/* Higher bits may say that the memory is encrypted. */
	physical->mask = (UINT64_MAX >> __builtin_clzll(physical->end - 1)) >>
			 SMALLEST_PAGE_SHIFT << SMALLEST_PAGE_SHIFT;
	/* Upward, since nothing is mapped just below the direct map, and devices are above it. */
	for (uint64_t at = (known - physical->end) & -paging.alignment; at <= known;
	     at += paging.alignment) {
		if (paging.maps_first_byte && !kernel->read(kernel->ctx, at, &word))
			continue;
		physical->direct_map = at;
		for (size_t i = 0; i < ARRAY_SIZE(paging.top_shifts); i++) {
			physical->top_shift = paging.top_shifts[i];
			if (is_right(kernel, physical))
				return 0;
		}
		if (paging.maps_first_byte)
			break;
	}
	return -ENOENT;
}
