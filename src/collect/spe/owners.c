// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/spe/owners.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/array.h"

static char *copy_path(const struct raw *path)
{
	return path ? strdup(raw_bytes(path)) : NULL;
}

void thread_owners_add(struct thread_owners *owners, const struct sample *cell)
{
	struct owner_list *list = &owners->arriving;
	struct thread_owner *owner;

	if (array_reserve(&list->items, &list->capacity, list->count + 1, sizeof(*owner)))
		return;
	owner = &list->items[list->count++];
	*owner = (struct thread_owner){ .thread = (int32_t)cell->ip,
					.time = cell->time,
					.wanted = cell->image,
					.pid = cell->pid,
					.tid = cell->tid,
					.cgroup = copy_path(cell->cgroup),
					.cgroup_v1 = copy_path(cell->cgroup_v1) };
	snprintf(owner->comm, sizeof(owner->comm), "%s", raw_bytes(cell->comm));
}

static int compare_owners(const void *left, const void *right)
{
	const struct thread_owner *a = left, *b = right;

	return COMPARE(a->thread, b->thread) ?: COMPARE(a->time, b->time);
}

static void free_list(struct owner_list *list)
{
	for (size_t i = 0; i < list->count; i++) {
		free(list->items[i].cgroup);
		free(list->items[i].cgroup_v1);
	}
	free(list->items);
	*list = (struct owner_list){ 0 };
}

void thread_owners_settle(struct thread_owners *owners)
{
	struct owner_list *list = &owners->arriving;

	if (list->count)
		qsort(list->items, list->count, sizeof(*list->items), compare_owners);
	free_list(&owners->earlier);
	*owners = (struct thread_owners){ .latest = *list, .earlier = owners->latest };
}

static bool is_before(const void *item, const void *key)
{
	return compare_owners(item, key) < 0;
}

static const struct thread_owner *find_in(const struct owner_list *list,
					  const struct thread_owner *key)
{
	size_t low = array_count_before(list->items, list->count, sizeof(*key), is_before, key);

	if (low < list->count && list->items[low].thread == key->thread)
		return &list->items[low];
	return low && list->items[low - 1].thread == key->thread ? &list->items[low - 1] : NULL;
}

const struct thread_owner *thread_owners_find(const struct thread_owners *owners, int32_t thread,
					      uint64_t time)
{
	const struct thread_owner key = { thread, time }, *early = find_in(&owners->earlier, &key);

	return early && early->time >= time ? early : find_in(&owners->latest, &key) ?: early;
}

void thread_owners_clear(struct thread_owners *owners)
{
	free_list(&owners->arriving);
	free_list(&owners->latest);
	free_list(&owners->earlier);
}
