// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/bpf/program.h"

#include <stdlib.h>
#include <string.h>

#include "collect/bpf/program_state.h"
#include "util/sysfile.h"

#define TAKE_FINISHED UINT64_MAX

const struct settings *program_settings(const struct program *program)
{
	return &program->settings;
}

const struct kernel_types *program_kernel_types(const struct program *program)
{
	return program->types;
}

bool program_has_sample_flags(const struct program *program)
{
	return program->skeleton->bss->peeked.has_sample_flags;
}

struct map_shape program_shape(const struct program *program, enum map_pair pair)
{
	return program->shapes[pair];
}

static uint64_t map_bytes(int fd)
{
	static const char field[] = "memlock:";
	char info[1024];
	const char *at;

	if (fd < 0 || sysfile_read(info, sizeof(info), "/proc/self/fdinfo/%d", fd))
		return 0;
	at = strstr(info, field);
	return at ? strtoull(at + strlen(field), NULL, 10) : 0;
}

uint64_t program_map_bytes(const struct program *program)
{
	struct bpf_map *map;
	uint64_t bytes = 0;

	for (map = NULL; (map = bpf_object__next_map(program->skeleton->obj, map));)
		bytes += map_bytes(bpf_map__fd(map));
	for (int pair = 0; pair < MAP_PAIRS; pair++)
		bytes += map_bytes(program->pairs[pair][0]) + map_bytes(program->pairs[pair][1]);
	return bytes;
}

int64_t program_clock_offset(const struct program *program)
{
	return program->skeleton->bss->peeked.clock_offset;
}

int program_attach(struct program *program, int event_fd, uint64_t cookie)
{
	LIBBPF_OPTS(bpf_link_create_opts, link, .perf_event.bpf_cookie = cookie);

	/* Not bpf_program__attach_perf_event(), which would enable the event and own it. */
	return bpf_link_create(bpf_program__fd(program->skeleton->progs.memlens_sample), event_fd,
			       BPF_PERF_EVENT, &link);
}

int program_wakeup_fd(const struct program *program)
{
	return bpf_map__fd(program->skeleton->maps.wakeups);
}

unsigned int program_wakeups(struct program *program)
{
	program->reasons = 0;
	ring_buffer__consume(program->wakeups);
	return program->reasons;
}

void program_next_round(struct program *program)
{
	program->skeleton->bss->control.round++;
}

void program_set_sideband_at_risk(struct program *program, bool on)
{
	program->skeleton->bss->control.sideband_at_risk = on;
}

void program_cut_stacks(struct program *program, bool on)
{
	program->skeleton->bss->control.cuts_stacks = on;
}

void program_set_slot(struct program *program, uint64_t slot_ns)
{
	program->settings.slot_ns = slot_ns;
}

uint64_t program_idle_slot(const struct program *program)
{
	const struct control *control = &program->skeleton->bss->control;

	return control->sides[!control->side].slot_ns;
}

int program_swap(struct program *program)
{
	struct control *control = &program->skeleton->bss->control;
	__u32 side = !control->side;

	control->sides[side] = (struct side_state){ .slot_ns = program->settings.slot_ns };
	__atomic_store_n(&control->side, side, __ATOMIC_SEQ_CST);
	/*
	 * Writing a map-in-map slot returns only when every program that was running has ended.
	 * One index serves all the pairs, so a cell and its stack are always on the same side.
	 */
	return bpf_map_update_elem(bpf_map__fd(outer_map(program, CELL_MAP)), &side,
				   &program->pairs[CELL_MAP][side], BPF_ANY);
}

ssize_t program_take(struct program *program, enum map_pair pair, uint64_t *cursor, void *keys,
		     void *values, size_t room)
{
	const struct control *control = &program->skeleton->bss->control;
	__u32 side = !control->side, bucket = (__u32)*cursor, count = room;
	int ret;

	if (*cursor == TAKE_FINISHED || !control->sides[side].used[pair])
		return 0;
	ret = bpf_map_lookup_and_delete_batch(program->pairs[pair][side], &bucket, &bucket, keys,
					      values, &count, NULL);
	/* ENOENT means finished, and may come with entries. */
	if (ret && ret != -ENOENT)
		return ret;
	*cursor = ret ? TAKE_FINISHED : bucket;
	return count;
}

const struct stream_stats *program_stats(struct program *program, unsigned int stream)
{
	int fd = bpf_map__fd(program->skeleton->maps.stats);

	return bpf_map_lookup_elem(fd, &stream, program->stats) ? NULL : program->stats;
}

unsigned int program_possible_cpus(const struct program *program)
{
	return program->possible_cpus;
}

int program_set_recipe(struct program *program, const struct recipe_key *key,
		       const struct recipe *recipe)
{
	int fd = bpf_map__fd(program->skeleton->maps.recipes);

	return recipe ? bpf_map_update_elem(fd, key, recipe, BPF_ANY) :
			bpf_map_delete_elem(fd, key);
}

struct unwind_maps *program_unwind_maps(struct program *program)
{
	program->unwind.processes = bpf_map__fd(program->skeleton->maps.unwind_procs);
	program->unwind.pages = bpf_map__fd(program->skeleton->maps.unwind_pages);
	program->unwind.rows = bpf_map__fd(program->skeleton->maps.unwind_rows);
	return program->settings.want_stack ? &program->unwind : NULL;
}

ssize_t program_peek(struct program *program, uint64_t address, void *buf, size_t size)
{
	size_t done = 0;

	while (done < size) {
		/* A page at a time, since one unmapped byte fails a whole read. */
		__u64 at = address + done;
		__u64 args[2] = { at, MIN(size - done, PEEK_BYTES - at % PEEK_BYTES) };
		int ret = run_on_demand(program->skeleton->progs.memlens_peek, args, sizeof(args));

		if (ret)
			return done ? (ssize_t)done : ret;
		memcpy((char *)buf + done, program->skeleton->bss->peeked.bytes, args[1]);
		done += args[1];
	}
	return (ssize_t)done;
}

int program_name(struct program *program, uint64_t address, char *buf, size_t size)
{
	int ret = run_on_demand(program->skeleton->progs.memlens_name, &address, sizeof(address));

	if (!ret)
		snprintf(buf, size, "%s", (const char *)program->skeleton->bss->peeked.bytes);
	return ret;
}

int program_ask_thread(struct program *program, int32_t tid)
{
	const __u64 argument = (__u32)tid;

	return run_on_demand(program->skeleton->progs.memlens_thread, &argument, sizeof(argument));
}

uint64_t program_hook_ns(const struct program *program)
{
	return __atomic_load_n(&program->skeleton->bss->hook_ns, __ATOMIC_RELAXED);
}

int program_inject(struct program *program, const struct raw_sample *sample)
{
	return run_on_demand(program->skeleton->progs.memlens_inject, sample, sizeof(*sample));
}

const struct physical_memory *program_physical_memory(const struct program *program)
{
	return &program->skeleton->bss->physical;
}

struct candidate *program_candidates(struct program *program)
{
	return program->skeleton->bss->candidates;
}
