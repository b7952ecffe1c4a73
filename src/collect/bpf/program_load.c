// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Sizes the maps, loads the programs that the view needs, and frees them again. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "collect/bpf/explain.h"
#include "collect/bpf/kernel_types.h"
#include "collect/bpf/physical_memory.h"
#include "collect/bpf/program.h"
#include "collect/bpf/program_state.h"

#define DESCRIPTORS_TO_LOAD 20
/* Fewer CPUs run less code, and get half of the unwind tables. */
#define LARGE_HOST_CPUS 8

static size_t cell_key_size(const struct settings *settings)
{
	if (settings->want_address)
		return sizeof(struct cell_key);
	if (settings->want_stack)
		return offsetof(struct cell_key, address);
	if (settings->want_tid || settings->want_cpu)
		return offsetof(struct cell_key, stack);
	return settings->want_cgroup ? offsetof(struct cell_key, tid) :
				       offsetof(struct cell_key, cgroup);
}

/* Whatever the view does not need shrinks to nothing. */
static void size_maps(struct program *program)
{
	const struct settings *settings = &program->settings;
	struct sampler_bpf *skeleton = program->skeleton;
	struct bpf_map *cells = bpf_map__inner_map(skeleton->maps.cells);
	struct map_shape *shapes = program->shapes;
	struct unwind_maps *unwind = &program->unwind;
	unsigned int part = sysconf(_SC_NPROCESSORS_ONLN) < LARGE_HOST_CPUS ? 2 : 1;

	shapes[CELL_MAP].key_size = cell_key_size(settings);
	shapes[CELL_MAP].value_size =
		settings->slot_ns ? sizeof(struct cell) : offsetof(struct cell, slots);
	shapes[STACK_MAP] = (struct map_shape){ sizeof(__u64), sizeof(struct stack) };
	shapes[CGROUP_MAP] = (struct map_shape){ sizeof(__u64), sizeof(struct cgroup_path) };
	for (int pair = 0; pair < MAP_PAIRS; pair++)
		shapes[pair].capacity = settings->capacity[pair];
	bpf_map__set_key_size(cells, shapes[CELL_MAP].key_size);
	bpf_map__set_value_size(cells, shapes[CELL_MAP].value_size);
	if (settings->slot_ns)
		bpf_map__set_max_entries(skeleton->maps.recipes, MAX_RECIPES);
	if (settings->want_address)
		bpf_map__set_max_entries(skeleton->maps.recent_lines, RECENT_LINES);
	unwind->max_processes = MAX_UNWIND_PROCESSES / part;
	unwind->max_blocks = MAX_UNWIND_BLOCKS / part;
	bpf_map__set_max_entries(skeleton->maps.unwind_procs, unwind->max_processes);
	bpf_map__set_max_entries(skeleton->maps.unwind_pages, unwind->max_blocks);
	bpf_map__set_max_entries(skeleton->maps.unwind_rows, unwind->max_blocks);
	bpf_map__set_autocreate(skeleton->maps.unwind_procs, settings->want_stack);
	bpf_map__set_autocreate(skeleton->maps.unwind_pages, settings->want_stack);
	bpf_map__set_autocreate(skeleton->maps.unwind_rows, settings->want_stack);
	bpf_map__set_autocreate(skeleton->maps.unwind_walks, settings->want_stack);
}

static int make_pairs(struct program *program)
{
	static const char *const names[MAP_PAIRS] = { "memlens_cells", "memlens_stacks",
						      "memlens_cgroups" };

	for (int pair = 0; pair < MAP_PAIRS; pair++) {
		const struct map_shape *shape = &program->shapes[pair];
		int outer = bpf_map__fd(outer_map(program, pair));

		for (__u32 side = 0; shape->capacity && side < 2; side++) {
			int *fd = &program->pairs[pair][side];

			*fd = bpf_map_create(BPF_MAP_TYPE_HASH, names[pair], shape->key_size,
					     shape->value_size, shape->capacity, NULL);
			/* One at a time, since older kernels take no batch for a map of maps. */
			if (*fd < 0 || bpf_map_update_elem(outer, &side, fd, BPF_ANY))
				return -errno;
		}
	}
	return 0;
}

static int note_wakeup(void *ctx, void *data, size_t size)
{
	struct program *program = ctx;

	program->reasons |= BIT(*(const __u32 *)data);
	if (*(const __u32 *)data == WAKE_UNWIND)
		unwind_maps_add_request(&program->unwind, data);
	return 0;
}

/* Namespaces hide our real PID and shift our clock; BPF sees both as they are. */
static int locate_self(struct program *program)
{
	struct sampler_bpf__bss *shared = program->skeleton->bss;
	const __u64 nothing[2] = { 0 };
	int ret = run_on_demand(program->skeleton->progs.memlens_peek, nothing, sizeof(nothing));

	if (!shared->peeked.time)
		return ret ?: -EIO;
	shared->control.launcher = shared->peeked.pid;
	shared->control.launch_time = shared->peeked.time;
	return 0;
}

static bool read_word(void *program, uint64_t address, uint64_t *word)
{
	return program_peek(program, address, word, sizeof(*word)) == sizeof(*word);
}

static uint64_t walk_page_tables(void *ctx, uint64_t address)
{
	const struct sampler_bpf *skeleton = ((struct program *)ctx)->skeleton;
	const __u64 args[2] = { address };

	run_on_demand(skeleton->progs.memlens_peek, args, sizeof(args));
	return skeleton->bss->peeked.page;
}

static void locate_memory(struct program *program)
{
	const struct kernel_reader kernel = { read_word, walk_page_tables, program };
	struct sampler_bpf__bss *shared = program->skeleton->bss;
	struct physical_memory *physical = &shared->physical;

	if (!physical_memory_find(&kernel, &program->settings, shared->peeked.page_table, physical))
		return;
	*physical = (struct physical_memory){ 0 };
	notice("the page tables cannot be read here, so data_node is unknown and page_size may be");
}

static void count_mappings(struct sampler_bpf *skeleton)
{
	skeleton->links.memlens_mapped = bpf_program__attach(skeleton->progs.memlens_mapped);
	if (!skeleton->links.memlens_mapped)
		notice("cannot set a kprobe on perf_event_mmap (%s), so what replaces a mapping may get its names for some seconds",
		       strerror(errno));
}

static bool follows_threads(const struct program *program)
{
	return program->settings.kinds & BIT(STREAM_SPE);
}

static void choose_thread_programs(struct sampler_bpf *skeleton, bool wanted)
{
	bpf_program__set_autoload(skeleton->progs.memlens_thread, wanted);
	bpf_program__set_autoload(skeleton->progs.memlens_exit, wanted);
	bpf_program__set_autoload(skeleton->progs.memlens_rename, wanted);
	bpf_program__set_autoload(skeleton->progs.memlens_exec, wanted);
}

static int attach_thread_programs(struct sampler_bpf *skeleton)
{
	if (!(skeleton->links.memlens_exit = bpf_program__attach(skeleton->progs.memlens_exit)) ||
	    !(skeleton->links.memlens_rename =
		      bpf_program__attach(skeleton->progs.memlens_rename)) ||
	    !(skeleton->links.memlens_exec = bpf_program__attach(skeleton->progs.memlens_exec)))
		return -errno;
	return 0;
}

static int print_if_debugging(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_WARN && getenv("MEMLENS_DEBUG") ? vfprintf(stderr, format, args) : 0;
}

/* libbpf takes a feature test that failed for want of a descriptor to mean that the kernel is too
 * old. */
static int check_descriptors(void)
{
	int fds[DESCRIPTORS_TO_LOAD], count = 0, ret;

	while (count < DESCRIPTORS_TO_LOAD && (fds[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
		count++;
	ret = count < DESCRIPTORS_TO_LOAD ? -errno : 0;
	while (count)
		close(fds[--count]);
	return ret;
}

static int load(struct program *program, bool injectable)
{
	int ret = check_descriptors()			    ?:
			  kernel_types_new(&program->types) ?:
							      libbpf_num_possible_cpus();
	LIBBPF_OPTS(bpf_object_open_opts, options,
		    .btf_custom_path = kernel_types_path(program->types));
	struct sampler_bpf *skeleton;

	if (ret < 0)
		return ret;
	program->possible_cpus = ret;
	program->stats = calloc(program->possible_cpus, sizeof(*program->stats));
	if (!program->stats)
		return -ENOMEM;
	program->skeleton = skeleton = sampler_bpf__open_opts(&options);
	if (!skeleton)
		return -errno;
	memcpy((void *)&skeleton->rodata->settings, &program->settings, sizeof(program->settings));
	skeleton->bss->control.sides[0].slot_ns = program->settings.slot_ns;
	size_maps(program);
	bpf_program__set_autoload(skeleton->progs.memlens_inject, injectable);
	choose_thread_programs(skeleton, follows_threads(program));
	ret = sampler_bpf__load(skeleton) ?: make_pairs(program) ?: locate_self(program);
	if (!ret && follows_threads(program))
		ret = attach_thread_programs(skeleton);
	if (ret)
		return ret;
	if (!skeleton->bss->peeked.counts_layouts)
		count_mappings(skeleton);
	if (program->settings.want_page_size || program->settings.want_data_node)
		locate_memory(program);
	program->wakeups = ring_buffer__new(bpf_map__fd(program->skeleton->maps.wakeups),
					    note_wakeup, program, NULL);
	return program->wakeups ? 0 : -errno;
}

int program_new(const struct settings *settings, bool injectable, struct program **out,
		struct error *err)
{
	struct program *program = calloc(1, sizeof(*program));
	int ret;

	if (!program)
		return fail_memory(err);
	program->settings = *settings;
	program->settings.page_shift = __builtin_ctz(getpagesize());
	/* The kernel leaves these bytes on the first stack, at the top of the address space. */
	program->settings.address_bits = 64 - __builtin_clzl(getauxval(AT_RANDOM));
	memset(program->pairs, -1, sizeof(program->pairs));
	libbpf_set_print(print_if_debugging);
	ret = load(program, injectable);
	if (ret) {
		explain_load_failure(ret, err);
		program_free(program);
		return ret;
	}
	*out = program;
	return 0;
}

void program_free(struct program *program)
{
	if (!program)
		return;
	for (int pair = 0; pair < MAP_PAIRS; pair++)
		for (int side = 0; side < 2; side++)
			if (program->pairs[pair][side] >= 0)
				close(program->pairs[pair][side]);
	ring_buffer__free(program->wakeups);
	sampler_bpf__destroy(program->skeleton);
	kernel_types_free(program->types);
	free(program->stats);
	free(program);
}
