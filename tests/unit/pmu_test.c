// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The attrs that plan_pmu() makes from each CPU family's sysfs files. */
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "collect/bpf/plan.h"
#include "unit.h"

#define MEMORY_FIELDS (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT)
#define CORE_LOADS "event=0xcd,umask=0x1,ldlat=3"

struct machine {
	char devices[32];
	struct plan_request request;
	struct plan plan;
	struct error err;
};

static int set_up(void **state)
{
	struct machine *machine = calloc(1, sizeof(*machine));

	*machine = (struct machine){ .devices = "/tmp/memlens-pmu-XXXXXX" };
	machine->request = (struct plan_request){ machine->devices, .ldlat = 30, .freq = 199 };
	*state = machine;
	return !mkdtemp(machine->devices);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
	return remove(path);
}

static int tear_down(void **state)
{
	struct machine *machine = *state;
	int ret = nftw(machine->devices, remove_entry, 4, FTW_DEPTH);

	free(machine);
	return ret;
}

static void put(struct machine *machine, const char *pmu, const char *name, const char *text)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s/%s", machine->devices, pmu, name);
	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	file = fopen(path, "w");
	assert_non_null(file);
	fprintf(file, "%s\n", text);
	fclose(file);
}

static void put_intel(struct machine *machine, const char *pmu, const char *type, const char *loads,
		      const char *stores)
{
	put(machine, pmu, "type", type);
	put(machine, pmu, "caps/max_precise", "3");
	put(machine, pmu, "format/event", "config:0-7");
	put(machine, pmu, "format/umask", "config:8-15");
	put(machine, pmu, "format/ldlat", "config1:0-15");
	put(machine, pmu, "events/mem-loads", loads);
	if (stores)
		put(machine, pmu, "events/mem-stores", stores);
}

static void put_skylake(struct machine *machine)
{
	put_intel(machine, "cpu", "4", CORE_LOADS, "event=0xd0,umask=0x82");
}

static void put_golden_cove(struct machine *machine, const char *pmu)
{
	put_intel(machine, pmu, "4", CORE_LOADS, "event=0xcd,umask=0x2");
	put(machine, pmu, "events/mem-loads-aux", "event=0x03,umask=0x82");
}

static void put_zen3(struct machine *machine)
{
	put(machine, "cpu", "type", "4");
	put(machine, "cpu", "caps/max_precise", "0");
	put(machine, "ibs_fetch", "type", "10");
	put(machine, "ibs_op", "type", "11");
	put(machine, "ibs_op", "format/cnt_ctl", "config:19");
}

static const struct stream *expect_streams(struct machine *machine, size_t count)
{
	assert_int_equal(plan_pmu(&machine->request, &machine->plan, &machine->err), 0);
	assert_int_equal(machine->plan.count, count);
	return machine->plan.streams;
}

static void expect_failure(struct machine *machine, int code, const char *cause)
{
	assert_int_equal(plan_pmu(&machine->request, &machine->plan, &machine->err), code);
	assert_non_null(strstr(machine->err.text, cause));
}

/* Compares the whole attr, so that a stray bit fails too. */
static void expect_attr(const struct stream *stream, struct perf_event_attr want)
{
	want.size = sizeof(want);
	want.disabled = 1;
	want.wakeup_events = 1;
	want.sample_type = MEMORY_FIELDS;
	want.sample_period = stream->attr.sample_period;
	assert_memory_equal(&stream->attr, &want, sizeof(want));
	assert_in_range(want.sample_period, stream->min_period, stream->max_period);
	assert_int_equal(want.sample_period % stream->period_step, 0);
}

static void expect_pebs(const struct stream *stream, uint32_t type, uint64_t config, uint64_t ldlat)
{
	assert_string_equal(stream->event, ldlat ? "mem-loads" : "mem-stores");
	assert_int_equal(stream->kind, ldlat ? STREAM_LOADS : STREAM_STORES);
	expect_attr(stream, (struct perf_event_attr){ .type = type,
						      .config = config,
						      .config1 = ldlat,
						      .precise_ip = 2,
						      .exclude_guest = 1 });
}

static void expect_ibs(struct machine *machine)
{
	const struct stream *stream = expect_streams(machine, 1);

	assert_string_equal(stream->event, "ibs_op");
	assert_int_equal(stream->kind, STREAM_OPS);
	assert_int_equal(stream->period_step, 16);
	expect_attr(stream, (struct perf_event_attr){ .type = 11, .config = 1 << 19 });
}

static void skylake(void **state)
{
	const struct stream *streams;

	put_skylake(*state);
	streams = expect_streams(*state, 2);
	expect_pebs(&streams[0], 4, 0x1cd, 30);
	expect_pebs(&streams[1], 4, 0x82d0, 0);
	assert_false(streams[0].has_leader || streams[0].has_cpus);
}

static void sapphire_rapids_loads_follow_a_leader(void **state)
{
	const struct perf_event_attr leader = { .type = 4,
						.size = sizeof(leader),
						.config = 0x8203,
						.disabled = 1,
						.exclude_guest = 1 };
	const struct stream *streams;

	put_golden_cove(*state, "cpu");
	streams = expect_streams(*state, 2);
	expect_pebs(&streams[0], 4, 0x1cd, 30);
	expect_pebs(&streams[1], 4, 0x2cd, 0);
	assert_true(streams[0].has_leader);
	assert_memory_equal(&streams[0].leader, &leader, sizeof(leader));
	assert_false(streams[1].has_leader);
}

static void alder_lake_has_both_kinds_of_core(void **state)
{
	const struct stream *streams;

	put_golden_cove(*state, "cpu_core");
	put(*state, "cpu_core", "cpus", "0-15");
	put_intel(*state, "cpu_atom", "10", "event=0xd0,umask=0x5,ldlat=3", "event=0xd0,umask=0x6");
	put(*state, "cpu_atom", "cpus", "16-23");
	streams = expect_streams(*state, 4);
	expect_pebs(&streams[0], 10, 0x5d0, 30);
	expect_pebs(&streams[1], 10, 0x6d0, 0);
	expect_pebs(&streams[2], 4, 0x1cd, 30);
	expect_pebs(&streams[3], 4, 0x2cd, 0);
	for (int i = 0; i < 4; i++) {
		assert_string_equal(streams[i].pmu, i < 2 ? "cpu_atom" : "cpu_core");
		assert_true(streams[i].has_cpus);
		assert_int_equal(streams[i].has_leader, i == 2);
	}
}

static void zen3_gets_no_exclude_bit(void **state)
{
	struct machine *machine = *state;

	put_zen3(machine);
	machine->request.exclude_kernel = true;
	expect_ibs(machine);
}

static void zen5_gets_no_hardware_filter(void **state)
{
	put_zen3(*state);
	put(*state, "ibs_op", "format/l3missonly", "config:16");
	put(*state, "ibs_op", "format/ldlat", "config1:0-11");
	put(*state, "ibs_op", "format/swfilt", "config2:0");
	expect_ibs(*state);
}

static void ibs_periods_are_made_legal(void **state)
{
	static const uint64_t cases[][2] = { { 1, 144 }, { 1000, 992 }, { 1ULL << 40, 0x7fffff0 } };
	struct machine *machine = *state;

	put_zen3(machine);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		machine->request.period = cases[i][0];
		assert_int_equal(expect_streams(machine, 1)->attr.sample_period, cases[i][1]);
	}
}

static void unknown_model_is_taken_at_its_word(void **state)
{
	put_intel(*state, "cpu_future", "23", "event=0x3a7,umask=0x41,deep,ldlat=3", NULL);
	put(*state, "cpu_future", "format/event", "config:0-7,32-35");
	put(*state, "cpu_future", "format/deep", "config:63");
	expect_pebs(expect_streams(*state, 1), 23, 0x80000003000041a7, 30);
}

static void request_reaches_the_attr(void **state)
{
	struct machine *machine = *state;
	const struct perf_event_attr *attr = &machine->plan.streams[0].attr;

	put_skylake(machine);
	put(machine, "cpu", "caps/max_precise", "1");
	machine->request.needs = NEED_ADDRESS | NEED_STACK;
	machine->request.period = 1000;
	machine->request.ldlat = 0;
	machine->request.exclude_kernel = true;
	expect_streams(machine, 2);
	assert_int_equal(attr->sample_type,
			 MEMORY_FIELDS | PERF_SAMPLE_ADDR | PERF_SAMPLE_CALLCHAIN);
	assert_int_equal(attr->sample_period, 1000);
	assert_int_equal(attr->config1, 3);
	assert_int_equal(attr->precise_ip, 1);
	assert_true(attr->exclude_kernel && !attr->exclude_user);

	machine->request.needs = NEED_PAGE_SIZE;
	expect_streams(machine, 2);
	assert_int_equal(attr->sample_type,
			 MEMORY_FIELDS | PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE);

	machine->request.ldlat = 65536;
	expect_failure(machine, -EINVAL, "--ldlat 65536 is too large: cpu takes at most 65535");
	assert_true(machine->err.usage);
}

static void put_spe(struct machine *machine, const char *pmu, const char *type, const char *least)
{
	put(machine, pmu, "type", type);
	put(machine, pmu, "caps/min_interval", least);
	put(machine, pmu, "format/ts_enable", "config:0");
	put(machine, pmu, "format/jitter", "config:16");
	put(machine, pmu, "format/load_filter", "config:33");
	put(machine, pmu, "format/store_filter", "config:34");
	put(machine, pmu, "format/min_latency", "config2:0-11");
}

static void spe_has_one_event_for_each_kind_of_core(void **state)
{
	struct machine *machine = *state;

	put_spe(machine, "arm_spe_0", "9", "1024");
	put_spe(machine, "arm_spe_1", "10", "4096");
	machine->request.period = 2100;
	machine->request.exclude_kernel = true;
	assert_int_equal(plan_pmu(&machine->request, &machine->plan, &machine->err), 0);
	assert_int_equal(machine->plan.count, 2);
	for (unsigned int i = 0; i < 2; i++) {
		const struct perf_event_attr expected = { .type = 9 + i,
							  .size = sizeof(expected),
							  .config = 0x600010001,
							  .config2 = 30,
							  .sample_period = 2048 << i,
							  .disabled = 1,
							  .exclude_kernel = 1 };

		assert_memory_equal(&machine->plan.streams[i].attr, &expected, sizeof(expected));
	}
	machine->request.ldlat = 4096;
	expect_failure(machine, -EINVAL, "--ldlat: min_latency 4096 is too large");
	machine->request.needs = NEED_STACK;
	expect_failure(machine, -EOPNOTSUPP, "no call stacks");
}

static void absence_has_a_cause(void **state)
{
	struct machine *machine = *state;

	put(machine, "software", "type", "1");
	expect_failure(machine, -ENODEV, "virtual machine");
	put(machine, "cpu", "caps/max_precise", "3");
	expect_failure(machine, -ENODEV, "newer than the kernel");
	put_skylake(machine);
	put(machine, "cpu", "caps/max_precise", "0");
	expect_failure(machine, -ENODEV, "max_precise is 0");
	put(machine, "armv8_pmuv3_0", "type", "8");
	expect_failure(machine, -ENODEV, "the module arm_spe_pmu");
	machine->request.devices = "/nonexistent";
	expect_failure(machine, -ENOENT, "is sysfs mounted?");
}

static void strange_files_are_named(void **state)
{
	static const char *const cases[][2] = {
		{ "type", "raw" },
		{ "events/mem-loads", "" },
		{ "events/mem-loads", "event=?" },
		{ "format/umask", "config" },
		{ "format/umask", "config9:0-7" },
		{ "format/umask", "config:60-70" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		put_skylake(*state);
		put(*state, "cpu", cases[i][0], cases[i][1]);
		expect_failure(*state, -EINVAL, cases[i][0]);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(skylake),
		TEST(sapphire_rapids_loads_follow_a_leader),
		TEST(alder_lake_has_both_kinds_of_core),
		TEST(zen3_gets_no_exclude_bit),
		TEST(zen5_gets_no_hardware_filter),
		TEST(ibs_periods_are_made_legal),
		TEST(unknown_model_is_taken_at_its_word),
		TEST(request_reaches_the_attr),
		TEST(spe_has_one_event_for_each_kind_of_core),
		TEST(absence_has_a_cause),
		TEST(strange_files_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
