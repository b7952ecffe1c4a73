// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Real bursts on this very thread: their bounds, and who is left alone. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "unit.h"

#include "agent/probe/arming.h"
#include "arch/host.h"
#include "util/clock.h"

#define HITS 8
#define PAGES 64

static int load_program(void **state)
{
	return bursts_new(NULL, (struct bursts **)state, NULL);
}

static int free_program(void **state)
{
	bursts_free(*state);
	return 0;
}

static char *map_pages(void)
{
	char *pages = mmap(NULL, (size_t)PAGES * getpagesize(), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_true(pages != MAP_FAILED);
	return pages;
}

static unsigned int reads_of(const struct burst_result *result, enum read_kind kind)
{
	return result->reads[kind][READ_FAST] + result->reads[kind][READ_SLOW];
}

static const struct burst_result *scan(struct bursts *bursts, const struct burst_request *request,
				       const char *page)
{
	assert_int_equal(burst_start(bursts, 0, gettid(), (uintptr_t)host_load, HITS, request), 0);
	for (int i = 0; i < PROBE_PAGE_BYTES; i += 8)
		host_load(page + i);
	return burst_end(bursts, 0);
}

/* Nothing but the kernel ends it here, just as when the agent is stopped. */
static void a_burst_ends_by_itself_and_faults_no_page_in(void **state)
{
	struct burst_request request = { .probe.recipe = host_load_recipe() };
	const struct burst_result *result;
	unsigned char resident[PAGES];
	char *pages = map_pages();

	pages[0] = 1;
	for (size_t i = 0; i < BURST_ADDRESSES; i++)
		request.earlier[i] = (uintptr_t)pages + (i + 1) * getpagesize();
	result = scan(*state, &request, pages);
	assert_int_equal(result->hits, HITS);
	assert_int_equal(result->stride, 8);
	assert_int_equal(result->addresses[0], (uintptr_t)pages);
	assert_int_equal(reads_of(result, READ_OWN), HITS);
	assert_int_equal(reads_of(result, READ_EARLIER), 0);
	/* The line ahead is in the resident page only if that is a large one. */
	assert_int_equal(reads_of(result, READ_NEARBY), getpagesize() > AHEAD_BYTES);
	assert_int_equal(mincore(pages, (size_t)PAGES * getpagesize(), resident), 0);
	for (int i = 0; i < PAGES; i++)
		assert_int_equal(resident[i] & 1, !i);
}

/* The page that the vDSO reads the time from is mapped as a device's is. */
static void a_mapping_of_page_frames_is_not_read(void **state)
{
	const struct burst_request request = { .probe.recipe = host_load_recipe() };
	FILE *maps = fopen("/proc/self/maps", "re");
	const struct burst_result *result;
	char line[512] = "";

	while (!strstr(line, "[vvar]"))
		assert_non_null(fgets(line, sizeof(line), maps));
	fclose(maps);
	result = scan(*state, &request, (const char *)strtoul(line, NULL, 16));
	assert_int_equal(result->hits, HITS);
	assert_int_equal(result->reads[READ_OWN][READ_CONTENDED] + reads_of(result, READ_OWN), 0);
}

static void other_code_at_the_address_is_not_probed(void **state)
{
	struct burst_request request = { .probe.recipe = host_load_recipe() };
	const struct burst_result *result;

	request.probe.recipe.code_size = 1;
	request.probe.recipe.code[0] = 0xcc;
	result = scan(*state, &request, memset(map_pages(), 1, PROBE_PAGE_BYTES));
	assert_true(result->stale);
	assert_int_equal(reads_of(result, READ_OWN), 0);
}

/* One round in which this thread was sampled on CPU 1, at two instructions. */
static unsigned int bursts_started(struct bursts *bursts, uint64_t isolated_cpus, double share)
{
	const struct probe probe = { host_load_recipe(), .flags = PROBE_VALID };
	static struct arming arming;
	struct candidate offered[CANDIDATES_PER_CPU] = { 0 };
	unsigned int started = 0;
	bool asks;

	arming = (struct arming){ bursts,
				  { .hit_ns = 5000 },
				  offered,
				  1,
				  .isolated.words = { isolated_cpus },
				  .share = share,
				  .busy_share = share,
				  .throttle = 1,
				  .round_ns = NS_PER_SECOND,
				  .lock = PTHREAD_MUTEX_INITIALIZER,
				  .hotspots.memory_ns = NS_PER_SECOND,
				  .used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) };
	for (size_t i = 0; i < 2; i++) {
		offered[i] = (struct candidate){ now_ns(),	  (uintptr_t)host_load + i,
						 .pid = getpid(), .tid = gettid(),
						 .cpu = 1,	  .period = NS_PER_SECOND,
						 .samples = 1 };
		hotspots_plan(&arming.hotspots,
			      hotspots_count(&arming.hotspots, &offered[i], now_ns()), &probe,
			      now_ns());
	}
	arming_work(&arming, &asks);
	for (unsigned int slot = 0; slot < MAX_BURSTS; slot++)
		started += !!arming.open_bursts[slot].hits;
	arming_finish(&arming);
	hotspots_clear(&arming.hotspots);
	return started;
}

/* The seconds that probing may spend, after a second in which that many CPUs were busy. */
static double earned_by(struct bursts *bursts, double cpus)
{
	struct candidate offered[CANDIDATES_PER_CPU] = {
		{ now_ns(), .tid = gettid(), .period = 10 * NS_PER_MS, .samples = 100 * cpus }
	};
	static struct arming arming;
	bool asks;

	arming = (struct arming){ bursts,
				  .offered = offered,
				  .offering_cpus = 1,
				  .share = 0.8,
				  .busy_share = 0.4,
				  .throttle = 1,
				  .round_ns = NS_PER_SECOND,
				  .lock = PTHREAD_MUTEX_INITIALIZER,
				  .used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID),
				  .last_round = now_ns() - NS_PER_SECOND };
	arming_work(&arming, &asks);
	return arming.credit_ns / NS_PER_SECOND;
}

static void a_light_workload_keeps_the_larger_share(void **state)
{
	assert_float_equal(earned_by(*state, 0.25), 0.2, 0.02);
	assert_float_equal(earned_by(*state, 2), 0.8, 0.02);
}

static void a_thread_gives_up_one_register_at_most(void **state)
{
	assert_int_equal(bursts_started(*state, 0, 0.5), 1);
}

static void isolated_cpus_and_a_spent_budget_get_no_burst(void **state)
{
	assert_int_equal(bursts_started(*state, 1 << 1, 0.5), 0);
	assert_int_equal(bursts_started(*state, 0, 1e-9), 0);
}

static void a_thread_that_has_changed_since_its_sample_gets_no_burst(void **state)
{
	cpu_set_t before, first = { 0 };

	assert_int_equal(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }), 0);
	assert_int_equal(bursts_started(*state, 0, 0.5), 0);
	assert_int_equal(sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 }), 0);
	CPU_SET(0, &first);
	assert_int_equal(sched_getaffinity(0, sizeof(before), &before), 0);
	assert_int_equal(sched_setaffinity(0, sizeof(first), &first), 0);
	assert_int_equal(bursts_started(*state, 1 << 0, 0.5), 0);
	assert_int_equal(bursts_started(*state, 0, 0.5), 1);
	assert_int_equal(sched_setaffinity(0, sizeof(before), &before), 0);
}

static void the_arming_thread_does_not_move_to_an_isolated_cpu(void **state)
{
	static struct arming arming;
	int cpu = sched_getcpu();

	arming_find_cpus(&arming);
	assert_true(CPU_ISSET(cpu, &arming.allowed));
	arming.isolated.words[cpu / 64] = 1ULL << cpu % 64;
	arming_find_cpus(&arming);
	assert_false(CPU_ISSET(cpu, &arming.allowed));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_burst_ends_by_itself_and_faults_no_page_in),
		cmocka_unit_test(a_mapping_of_page_frames_is_not_read),
		cmocka_unit_test(other_code_at_the_address_is_not_probed),
		cmocka_unit_test(a_light_workload_keeps_the_larger_share),
		cmocka_unit_test(a_thread_gives_up_one_register_at_most),
		cmocka_unit_test(isolated_cpus_and_a_spent_budget_get_no_burst),
		cmocka_unit_test(a_thread_that_has_changed_since_its_sample_gets_no_burst),
		cmocka_unit_test(the_arming_thread_does_not_move_to_an_isolated_cpu),
	};

	return cmocka_run_group_tests(tests, load_program, free_program);
}
