/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The maps from which BPF unwinds user stacks, and its requests for what they lack. */
#pragma once

#include "unwind_table.h"
#include "util/base.h"

#define MAX_UNWIND_REQUESTS 128

struct unwind_maps {
	int processes, pages, rows;
	uint32_t max_processes, max_blocks;
	size_t request_count;
	struct unwind_request requests[MAX_UNWIND_REQUESTS];
};

/* One that finds no room is made again by a later sample. */
void unwind_maps_add_request(struct unwind_maps *maps, const struct unwind_request *request);
bool unwind_maps_take_request(struct unwind_maps *maps, struct unwind_request *request);

/* A NULL @process removes it. */
int unwind_maps_set_process(struct unwind_maps *maps, uint32_t image,
			    const struct unwind_process *process);

/* Writes up to MAX_PAGE_ROWS @rows from block @first on, and makes them the page's table. */
int unwind_maps_set_page(struct unwind_maps *maps, struct unwind_page_key key, uint32_t first,
			 const struct unwind_row *rows, uint32_t count);
void unwind_maps_drop_page(struct unwind_maps *maps, struct unwind_page_key key);
