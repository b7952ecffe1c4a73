// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/bpf/physical_memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIRECT_MAP_ALIGNMENT (1ULL << 30)

static bool read_field(const char *line, const char *name, uint64_t *value)
{
	line += strspn(line, " ");
	if (strncmp(line, name, strlen(name)))
		return false;
	*value = strtoull(line + strlen(name), NULL, 10);
	return true;
}

/* A node's zones come in ascending order, and only those with memory have a start. */
static int read_zones(struct physical_memory *physical)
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
		physical->end = MAX(physical->end, (first + frames) << PAGE_FRAME_SHIFT);
		if (node >= MAX_NODES)
			continue;
		if (!physical->nodes[node].end)
			physical->nodes[node].start = first << PAGE_FRAME_SHIFT;
		physical->nodes[node].end =
			MAX(physical->nodes[node].end, (first + frames) << PAGE_FRAME_SHIFT);
		physical->node_count = node + 1;
	}
	fclose(file);
	return physical->end ? 0 : -ENODATA;
}

int physical_memory_find(bool (*can_read)(void *ctx, uint64_t address), void *ctx, uint64_t known,
			 struct physical_memory *physical)
{
	int ret = read_zones(physical);

	if (ret)
		return ret;
	/* Higher bits may say that the memory is encrypted. */
	physical->mask = (UINT64_MAX >> __builtin_clzll(physical->end - 1)) >>
			 PAGE_FRAME_SHIFT << PAGE_FRAME_SHIFT;
	/* Nothing is mapped just below the direct map, so the first byte that reads is its start.
	 */
	for (uint64_t at = (known - physical->end) & -DIRECT_MAP_ALIGNMENT; at <= known;
	     at += DIRECT_MAP_ALIGNMENT) {
		if (can_read(ctx, at)) {
			physical->direct_map = at;
			return 0;
		}
	}
	return -ENOENT;
}
