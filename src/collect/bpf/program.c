// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/bpf/program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "collect/bpf/explain.h"
#include "collect/bpf/kernel_types.h"
#include "collect/bpf/physical_memory.h"
#include "collect/bpf/unwind_maps.h"
#include "sampler.skel.h"
#include "util/sysfile.h"

#define DESCRIPTORS_TO_LOAD 20
#define TAKE_FINISHED UINT64_MAX
/* Fewer CPUs run less code, and get half of the unwind tables. */
#define LARGE_HOST_CPUS 8

struct program {
	struct sampler_bpf *skeleton;
	struct kernel_types *types;
	struct settings settings;
	struct map_shape shapes[MAP_PAIRS];
	int pairs[MAP_PAIRS][2];
	struct ring_buffer *wakeups;
	unsigned int reasons;
	struct stream_stats *stats;
	unsigned int possible_cpus;
	struct unwind_maps unwind;
};

static struct bpf_map *outer_map(const struct program *program, enum map_pair pair)
{
	struct bpf_map *const maps[MAP_PAIRS] = {
		[CELL_MAP] = program->skeleton->maps.cells,
		[STACK_MAP] = program->skeleton->maps.stacks,
		[CGROUP_MAP] = program->skeleton->maps.cgroups,
	};

	return maps[pair];
}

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

static int run_on_demand(const struct bpf_program *entry, const void *args, size_t size)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = args, .ctx_size_in = size);

	if (bpf_prog_test_run_opts(bpf_program__fd(entry), &run))
		return -errno;
	return (int)run.retval;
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

const struct settings *program_settings(const struct program *program)
{
	return &program->settings;
}

const struct kernel_types *program_kernel_types(const struct program *program)
{
	return program->types;
}

const struct physical_memory *program_physical_memory(const struct program *program)
{
	return &program->skeleton->bss->physical;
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

struct candidate *program_candidates(struct program *program)
{
	return program->skeleton->bss->candidates;
}
