// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The real BPF program, fed through its raw_tp entry and drained as the sampler drains it. */
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collect/bpf/drain.h"
#include "model/tally.h"
#include "unit.h"

#define MAX_CELLS 4096
#define USER_IP 0x400000

struct rig {
	struct program *program;
	struct drain *drain;
	struct sample cells[MAX_CELLS];
	size_t count;
};

static struct settings plain_settings(unsigned int capacity)
{
	return (struct settings){ .capacity[CELL_MAP] = capacity,
				  .kinds = BIT(STREAM_OPS) | BIT(STREAM_STORES),
				  .weigh = 1 };
}

static struct rig *rig_new(struct settings settings)
{
	struct rig *rig = calloc(1, sizeof(*rig));
	struct error err = { 0 };

	assert_non_null(rig);
	program_new(&settings, true, &rig->program, &err);
	assert_string_equal(err.text, "");
	assert_int_equal(drain_new(rig->program, &rig->drain), 0);
	return rig;
}

static void rig_free(struct rig *rig)
{
	drain_free(rig->drain);
	program_free(rig->program);
	free(rig);
}

static void inject(struct rig *rig, struct raw_sample sample)
{
	sample.cookie = sample.cookie ?: STREAM_COOKIE(0, STREAM_OPS);
	sample.period = sample.period ?: 1;
	assert_int_equal(program_inject(rig->program, &sample), 0);
}

static void keep_cell(void *ctx, const struct cell_key *key, struct sample *sample)
{
	struct rig *rig = ctx;

	assert_true(rig->count < MAX_CELLS);
	rig->cells[rig->count++] = *sample;
}

static void drain(struct rig *rig)
{
	rig->count = 0;
	assert_int_equal(program_swap(rig->program), 0);
	assert_int_equal(drain_run(rig->drain, &(struct drain_visitor){ rig, keep_cell }), 0);
}

static uint64_t samples_with(const struct rig *rig, unsigned int flags)
{
	uint64_t samples = 0;

	for (size_t i = 0; i < rig->count; i++)
		if ((rig->cells[i].flags & flags) == flags)
			samples += rig->cells[i].samples;
	return samples;
}

static uint64_t dropped(struct rig *rig)
{
	const struct stream_stats *stats = program_stats(rig->program, 0);
	uint64_t sum = 0;

	for (unsigned int cpu = 0; cpu < program_possible_cpus(rig->program); cpu++)
		sum += stats[cpu].dropped;
	return sum;
}

/* The file has perf's buckets, which show neither Arm's peer snoops nor its hits in the TLB. */
static const char *buckets_of_case(uint64_t data_src, const char *in_file)
{
	if (data_src == 0x8688000842)
		return "load\tpeer\tother\thit\tany_hit";
	return data_src == 0x288100144 ? "store\tl1\tother\tother\tany_hit" : in_file;
}

static void worked_cases_land_in_their_buckets(void **state)
{
	const char *folder = getenv("MEMLENS_TEST_DATA");
	char path[4096], line[512], buckets_text[sizeof(line)];
	struct rig *rig;
	int cases = 0;
	FILE *file;

	if (!folder)
		skip();
	snprintf(path, sizeof(path), "%s/buckets.tsv", folder);
	file = fopen(path, "re");
	assert_non_null(file);
	assert_non_null(fgets(line, sizeof(line), file));
	rig = rig_new(plain_settings(64));
	for (; fgets(line, sizeof(line), file); cases++) {
		char *rest = line;
		uint64_t data_src = strtoull(strsep(&rest, "\t"), NULL, 16);

		snprintf(buckets_text, sizeof(buckets_text), "%s", buckets_of_case(data_src, rest));
		rest = buckets_text;
		inject(rig, (struct raw_sample){ .ip = USER_IP, .data_src = data_src });
		drain(rig);
		assert_int_equal(rig->count, 1);
		for (int group = 0; group < ACCESS_GROUPS; group++) {
			const struct bucket_desc *buckets = group_descs[group].buckets;
			const char *expected = strsep(&rest, "\t");

			assert_string_equal(buckets[classify(data_src).bucket[group]].name,
					    expected);
			assert_string_equal(buckets[rig->cells[0].access.bucket[group]].name,
					    expected);
		}
	}
	assert_true(cases >= 40);
	fclose(file);
	rig_free(rig);
}

static void processes_share_the_cells_of_kernel_code(void **state)
{
	const struct raw_sample in_kernel = { .ip = 0xffffffff81000000, .kernel = true };
	struct settings settings = plain_settings(64);

	for (settings.pool_kernel = 0; settings.pool_kernel < 2; settings.pool_kernel++) {
		struct rig *rig = rig_new(settings);
		pid_t child = fork();

		inject(rig, in_kernel);
		inject(rig, (struct raw_sample){ .ip = USER_IP });
		if (!child)
			_exit(0);
		assert_int_equal(waitpid(child, NULL, 0), child);
		drain(rig);
		assert_int_equal(rig->count, 4 - settings.pool_kernel);
		assert_int_equal(samples_with(rig, SAMPLE_KERNEL), 2);
		rig_free(rig);
	}
}

static const struct sample *cell_at(const struct rig *rig, uint64_t ip)
{
	for (size_t i = 0; i < rig->count; i++)
		if (rig->cells[i].ip == ip)
			return &rig->cells[i];
	return NULL;
}

/* The ids are those of the initial PID namespace, which BPF alone can tell in a container. */
static void a_thread_is_found_by_its_id(void **state)
{
	struct settings settings = plain_settings(MAX_CELLS);
	struct rig *rig;
	pid_t self;

	settings.kinds |= BIT(STREAM_SPE);
	rig = rig_new(settings);
	inject(rig, (struct raw_sample){ .ip = UINT32_MAX });
	drain(rig);
	self = cell_at(rig, UINT32_MAX)->pid;
	assert_int_equal(program_ask_thread(rig->program, self), 0);
	assert_int_equal(program_ask_thread(rig->program, 0), 0);
	assert_int_equal(program_ask_thread(rig->program, self + (1 << 24)), -ESRCH);
	drain(rig);
	assert_int_equal(cell_at(rig, self)->pid, self);
	assert_int_equal(cell_at(rig, 0)->pid, 0);
	assert_true(cell_at(rig, self)->image);
	rig_free(rig);
}

static void the_hooks_on_threads_count_their_time(void **state)
{
	struct settings settings = plain_settings(MAX_CELLS);
	struct rig *rig = rig_new(settings);
	uint64_t before;

	assert_int_equal(prctl(PR_SET_NAME, "bpf_test"), 0);
	assert_int_equal(program_hook_ns(rig->program), 0);
	rig_free(rig);
	settings.kinds |= BIT(STREAM_SPE);
	rig = rig_new(settings);
	before = program_hook_ns(rig->program);
	for (int i = 0; i < 100; i++)
		assert_int_equal(prctl(PR_SET_NAME, "bpf_test"), 0);
	assert_true(program_hook_ns(rig->program) > before);
	rig_free(rig);
}

/* The documented rules, in their order and in other terms than the classifier's. */
static const char *expected_level(union perf_mem_data_src src)
{
	static const char *const by_number[16] = { [1] = "l1", "l2",  "l3",  "l4",
						   "l2_buf",   "msc", "l1",  "uncached",
						   "cxl",      "io",  "any", "l1_buf",
						   "ram",      "pmem" };
	static const struct {
		unsigned int bits;
		const char *name;
	} legacy[] = {
		{ 0x8, "l1" },	 { 0x10, "l1_buf" }, { 0x20, "l2" },   { 0x40, "l3" },
		{ 0x80, "ram" }, { 0xc00, "any" },   { 0x1000, "io" }, { 0x2000, "uncached" }
	};
	const char *name = by_number[src.mem_lvl_num];

	if (src.mem_snoopx & PERF_MEM_SNOOPX_PEER)
		return "peer";
	if ((src.mem_lvl & PERF_MEM_LVL_MISS) && !(src.mem_lvl & PERF_MEM_LVL_HIT))
		return "other";
	if (src.mem_lvl & (PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2))
		return "remote_ram";
	for (size_t i = 0; !name && i < ARRAY_SIZE(legacy); i++)
		if (src.mem_lvl & legacy[i].bits)
			name = legacy[i].name;
	if (!name)
		return "other";
	if (!strcmp(name, "any"))
		return (src.mem_lvl & PERF_MEM_LVL_L3) && !src.mem_remote ? "l3" : "peer";
	if (name[0] == 'l' && src.mem_remote)
		return "peer";
	return !strcmp(name, "ram") && src.mem_remote && src.mem_hops != 1 ? "remote_ram" : name;
}

static void assert_level(struct access access, enum group group, const char *name)
{
	int bucket = bucket_find(group, name);

	assert_int_equal(access.bucket[group], bucket < 0 ? bucket_find(group, "other") : bucket);
}

static void random_words_agree_with_the_rules(void **state)
{
	struct rig *rig = rig_new(plain_settings(2 * MAX_CELLS));
	static uint64_t words[MAX_CELLS];
	uint64_t seed = 1;

	for (int round = 0; round < 8; round++) {
		for (size_t i = 0; i < MAX_CELLS; i++) {
			/* Sparse words too, or the first two rules would take nearly all. */
			words[i] = next_random(&seed);
			for (int thinning = round % 4; thinning; thinning--)
				words[i] &= next_random(&seed) | 0xfULL << 33;
			inject(rig, (struct raw_sample){ .ip = i, .data_src = words[i] });
		}
		drain(rig);
		assert_int_equal(rig->count, MAX_CELLS);
		for (size_t i = 0; i < rig->count; i++) {
			union perf_mem_data_src src = { .val = words[rig->cells[i].ip] };
			struct access access = classify(src.val);

			assert_memory_equal(&rig->cells[i].access, &access, sizeof(access));
			assert_level(access, GROUP_CACHE, expected_level(src));
			assert_level(access, GROUP_MEMORY, expected_level(src));
		}
	}
	rig_free(rig);
}

static void cost_is_period_times_weight(void **state)
{
	for (int weigh = 0; weigh < 2; weigh++) {
		struct settings settings = plain_settings(64);
		struct rig *rig;

		settings.weigh = weigh;
		rig = rig_new(settings);
		inject(rig, (struct raw_sample){ .ip = USER_IP, .period = 7, .weight = 100 });
		inject(rig, (struct raw_sample){ .ip = USER_IP, .period = 5, .weight = 0 });
		drain(rig);
		assert_int_equal(rig->count, 1);
		assert_int_equal(rig->cells[0].pid, getpid());
		assert_int_equal(rig->cells[0].samples, 2);
		assert_int_equal(rig->cells[0].period, 12);
		assert_int_equal(rig->cells[0].cost, weigh ? 705 : 12);
		drain(rig);
		assert_int_equal(rig->count, 0);
		rig_free(rig);
	}
}

static void a_store_event_overrules_the_label(void **state)
{
	struct rig *rig = rig_new(plain_settings(64));

	inject(rig, (struct raw_sample){ .cookie = STREAM_COOKIE(1, STREAM_STORES),
					 .data_src = 0x10268100142 });
	drain(rig);
	assert_int_equal(rig->cells[0].access.bucket[GROUP_OP], OP_STORE);
	rig_free(rig);
}

static void a_full_map_coarsens_and_then_counts(void **state)
{
	struct rig *rig = rig_new(plain_settings(64));
	uint64_t seed = 2;

	for (uint64_t i = 0; i < 1000; i++)
		inject(rig, (struct raw_sample){ .ip = USER_IP + i });
	assert_int_equal(program_wakeups(rig->program), BIT(WAKE_FILLING) | BIT(WAKE_PROGRAM));
	drain(rig);
	assert_int_equal(samples_with(rig, 0), 1000);
	assert_int_equal(samples_with(rig, SAMPLE_OVERFLOW), 1000 - 56);
	assert_int_equal(dropped(rig), 0);

	/* So many combinations of buckets that even the coarsest cells run out. */
	for (int i = 0; i < 1000; i++)
		inject(rig, (struct raw_sample){ .data_src = next_random(&seed) });
	drain(rig);
	assert_true(dropped(rig) > 0);
	assert_int_equal(samples_with(rig, 0) + dropped(rig), 1000);
	rig_free(rig);
}

static void a_scan_leaves_room_for_a_hot_line(void **state)
{
	const uint64_t hot = 0x7000000008, scan = 0x1000000000;
	struct settings settings = plain_settings(1024);
	uint64_t hot_samples = 0;
	struct rig *rig;

	settings.want_address = 1;
	rig = rig_new(settings);
	for (uint64_t i = 0; i < 20000; i++) {
		inject(rig, (struct raw_sample){ .address = scan + i * 64 });
		if (i >= 10000 && i % 10 == 0)
			inject(rig, (struct raw_sample){ .address = hot });
	}
	drain(rig);
	for (size_t i = 0; i < rig->count; i++)
		if (rig->cells[i].address == hot)
			hot_samples += rig->cells[i].samples;
	assert_in_range(hot_samples, 990, 1000);
	assert_int_equal(samples_with(rig, 0), 21000);
	assert_int_equal(samples_with(rig, SAMPLE_OVERFLOW), 0);
	assert_true(samples_with(rig, SAMPLE_COLD) > 19000);
	rig_free(rig);
}

#define HAMMERED_KEYS 8
#define HAMMER_BLOWS 40000

static void *hammer(void *rig)
{
	for (uint64_t i = 0; i < HAMMER_BLOWS; i++)
		inject(rig, (struct raw_sample){ .ip = i % HAMMERED_KEYS,
						 .period = 1 + i % HAMMERED_KEYS });
	return NULL;
}

static void drains_under_fire_lose_and_misplace_nothing(void **state)
{
	struct rig *rig = rig_new(plain_settings(1024));
	uint64_t samples[HAMMERED_KEYS] = { 0 };
	pthread_t threads[2];
	size_t joined = 0;

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		assert_int_equal(pthread_create(&threads[i], NULL, hammer, rig), 0);
	while (joined < ARRAY_SIZE(threads)) {
		joined += !pthread_tryjoin_np(threads[joined], NULL);
		drain(rig);
		for (const struct sample *cell = rig->cells; cell < rig->cells + rig->count;
		     cell++) {
			assert_int_equal(cell->period, cell->samples * (1 + cell->ip));
			samples[cell->ip] += cell->samples;
		}
	}
	for (int key = 0; key < HAMMERED_KEYS; key++)
		assert_int_equal(samples[key], ARRAY_SIZE(threads) * HAMMER_BLOWS / HAMMERED_KEYS);
	rig_free(rig);
}

static void the_verifier_accepts_everything_at_once(void **state)
{
	rig_free(rig_new((struct settings){
		.cgroup_id = 1,
		.cgroup_hierarchy = 1,
		.slot_ns = 1000,
		.pid_namespace = 1,
		.pid_count = MAX_FILTER_PIDS,
		.capacity = { 64, 16, 16 },
		.burst = 1,
		.kinds = 0x1f,
		.descendants = 1,
		.weigh = 1,
		.want_tid = 1,
		.want_cpu = 1,
		.want_cgroup = 1,
		.want_cgroup_v1 = 1,
		.want_address = 1,
		.want_page_size = 1,
		.want_stack = 1,
	}));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(worked_cases_land_in_their_buckets),
		cmocka_unit_test(processes_share_the_cells_of_kernel_code),
		cmocka_unit_test(random_words_agree_with_the_rules),
		cmocka_unit_test(a_thread_is_found_by_its_id),
		cmocka_unit_test(the_hooks_on_threads_count_their_time),
		cmocka_unit_test(cost_is_period_times_weight),
		cmocka_unit_test(a_store_event_overrules_the_label),
		cmocka_unit_test(a_full_map_coarsens_and_then_counts),
		cmocka_unit_test(a_scan_leaves_room_for_a_hot_line),
		cmocka_unit_test(drains_under_fire_lose_and_misplace_nothing),
		cmocka_unit_test(the_verifier_accepts_everything_at_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
