// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/bpf/unwind_maps.h"

#include <bpf/bpf.h>
#include <string.h>

void unwind_maps_add_request(struct unwind_maps *maps, const struct unwind_request *request)
{
	if (maps->request_count < MAX_UNWIND_REQUESTS)
		maps->requests[maps->request_count++] = *request;
}

bool unwind_maps_take_request(struct unwind_maps *maps, struct unwind_request *request)
{
	if (!maps->request_count)
		return false;
	*request = maps->requests[0];
	memmove(maps->requests, maps->requests + 1, --maps->request_count * sizeof(*request));
	return true;
}

int unwind_maps_set_process(struct unwind_maps *maps, uint32_t image,
			    const struct unwind_process *process)
{
	return process ? bpf_map_update_elem(maps->processes, &image, process, BPF_ANY) :
			 bpf_map_delete_elem(maps->processes, &image);
}

int unwind_maps_set_page(struct unwind_maps *maps, struct unwind_page_key key, uint32_t first,
			 const struct unwind_row *rows, uint32_t count)
{
	const struct unwind_page page = { first, count };
	uint32_t numbers[howmany(MAX_PAGE_ROWS, BLOCK_ROWS)], blocks = howmany(count, BLOCK_ROWS);
	struct unwind_row padded[ARRAY_SIZE(numbers) * BLOCK_ROWS] = { 0 };

	memcpy(padded, rows, count * sizeof(*rows));
	for (uint32_t i = 0; i < blocks; i++)
		numbers[i] = first + i;
	return bpf_map_update_batch(maps->rows, numbers, padded, &blocks, NULL) ?:
		       bpf_map_update_elem(maps->pages, &key, &page, BPF_ANY);
}

void unwind_maps_drop_page(struct unwind_maps *maps, struct unwind_page_key key)
{
	bpf_map_delete_elem(maps->pages, &key);
}
