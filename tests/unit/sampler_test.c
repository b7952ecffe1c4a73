// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The live sampler, on this very process. */
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collect/bpf/sampler.h"
#include "unit.h"
#include "util/clock.h"

#define PAGE ((off_t)getpagesize())
#ifdef __x86_64__
#define RETURN "\xc3\xc3\xc3\xc3"
#else
#define RETURN "\xc0\x03\x5f\xd6"
#endif
#define MAX_SEEN 4096
#define FREQ 1000

struct seen {
	struct sampler *sampler;
	struct sampler_options options;
	struct sink sink;
	struct sample samples[MAX_SEEN];
	size_t count;
	struct sideband mapped, gaps[MAX_SEEN];
	size_t gap_count;
	uint64_t lost_records;
	uint64_t settled;
};

static int on_event(void *ctx, const struct event *event)
{
	return 0;
}

static void on_sideband(void *ctx, const struct sideband *record)
{
	struct seen *seen = ctx;

	if (record->kind == SIDEBAND_MMAP && record->pid == getpid())
		seen->mapped = *record;
	if (record->kind == SIDEBAND_LOST) {
		assert_int_equal(seen->count, 0);
		assert_true(seen->gap_count < MAX_SEEN);
		for (size_t i = 0; i < seen->gap_count; i++)
			assert_int_not_equal(seen->gaps[i].since, record->since);
		seen->gaps[seen->gap_count++] = *record;
	}
}

static void on_sample(void *ctx, const struct sample *sample)
{
	struct seen *seen = ctx;

	assert_true(seen->count < MAX_SEEN);
	seen->samples[seen->count++] = *sample;
}

static void on_count(void *ctx, unsigned int event, enum counter counter, uint64_t amount)
{
	if (counter == COUNTER_SIDEBAND)
		((struct seen *)ctx)->lost_records += amount;
}

static void on_settle(void *ctx, uint64_t time)
{
	((struct seen *)ctx)->settled = time;
}

static void start_source(struct seen *seen, enum source_kind source, uint64_t period)
{
	struct error err = { 0 };

	memset(seen, 0, sizeof(*seen));
	seen->options = (struct sampler_options){ .sources = BIT(source),
						  .freq = FREQ,
						  .period = period,
						  .map_size = MAX_SEEN,
						  .user = true,
						  .pids = { getpid() },
						  .pid_count = 1 };
	seen->sink = (struct sink){ seen, on_event, on_sideband, on_sample, on_count, on_settle };
	sampler_new(&seen->options, &seen->sink, &seen->sampler, &err);
	assert_string_equal(err.text, "");
	assert_int_equal(sampler_start(seen->sampler, NULL), 0);
}

/* Every page fault is a sample, so nothing depends on timing. */
static void start(struct seen *seen)
{
	start_source(seen, SOURCE_FAULTS, 1);
}

static void drain(struct seen *seen)
{
	seen->count = 0;
	assert_int_equal(sampler_drain(seen->sampler, NULL), 0);
}

static void touch_new_code_page(void)
{
	char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(page, MAP_FAILED);
	*(volatile char *)page = 1;
	munmap(page, PAGE);
}

static void enter_time_namespace(long seconds)
{
	int fd;

	assert_int_equal(unshare(CLONE_NEWTIME), 0);
	fd = open("/proc/self/timens_offsets", O_WRONLY | O_CLOEXEC);
	assert_true(dprintf(fd, "%d %ld 0\n", CLOCK_MONOTONIC, seconds) > 0);
	close(fd);
	fd = open("/proc/self/ns/time_for_children", O_RDONLY | O_CLOEXEC);
	assert_int_equal(setns(fd, CLONE_NEWTIME), 0);
	close(fd);
}

static void all_times_are_on_our_clock(void **state)
{
	const long offsets[] = { 100000, -(long)(now_ns() / NS_PER_SECOND) / 2, 0 };
	static struct seen seen;

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		uint64_t before, between;

		enter_time_namespace(offsets[i]);
		before = now_ns();
		start(&seen);
		touch_new_code_page();
		between = now_ns();
		drain(&seen);
		assert_in_range(seen.mapped.time, before, now_ns());
		assert_in_range(seen.settled, between, now_ns());
		assert_true(seen.count > 0);
		for (size_t n = 0; n < seen.count; n++)
			assert_in_range(seen.samples[n].time, before, now_ns());
		sampler_free(seen.sampler);
	}
}

static void run_on(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	assert_int_equal(sched_setaffinity(0, sizeof(set), &set), 0);
}

/* Several times what a ring holds. No sampler is served meanwhile, as if it were stopped. */
static void flood(void)
{
	for (int i = 0; i < 10000; i++)
		munmap(mmap(NULL, PAGE, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE);
}

/* Runs a return at @offset of a new file, mapped at @page. Returns the file's inode. */
static uint64_t run_plugin(char *page, off_t offset)
{
	int fd = memfd_create("plugin", 0);
	struct stat st;

	assert_int_equal(pwrite(fd, RETURN, 4, offset), 4);
	assert_int_equal(fstat(fd, &st), 0);
	assert_ptr_equal(mmap(page, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd,
			      offset / PAGE * PAGE),
			 page);
	((void (*)(void))(page + offset % PAGE))();
	close(fd);
	return st.st_ino;
}

static const struct sample *sample_at(const struct seen *seen, const char *ip, uint64_t inode)
{
	for (size_t i = 0; i < seen->count; i++)
		if (seen->samples[i].ip == (uintptr_t)ip && seen->samples[i].inode == inode)
			return &seen->samples[i];
	assert_true(!"a sample has that IP and inode");
	return NULL;
}

static char *reserve_page(void)
{
	return mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* The rings serve the whole machine, so other processes may cause gaps too. */
static bool has_gap(const struct seen *seen, uint64_t earliest, uint64_t latest, uint64_t until)
{
	for (const struct sideband *gap = seen->gaps; gap < seen->gaps + seen->gap_count; gap++)
		if (gap->since >= earliest && gap->since <= latest && gap->time >= until)
			return true;
	return false;
}

static void await_unconfirmed_sample(struct seen *seen, char *page)
{
	uint64_t end = now_ns() + 30 * NS_PER_SECOND;

	for (; now_ns() < end; usleep(20000)) {
		run_plugin(page, 8);
		drain(seen);
		for (size_t i = 0; i < seen->count; i++)
			if (seen->samples[i].ip == (uintptr_t)page + 8 && !seen->samples[i].flags)
				return;
	}
	assert_true(!"mappings are confirmed only around a gap");
}

static void in_a_gap_the_kernel_says_what_is_mapped(void **state)
{
	char *page = reserve_page();
	uint64_t before, full, a, b;
	static struct seen seen;

	run_on(sched_getcpu());
	start(&seen);
	await_unconfirmed_sample(&seen, page);

	before = now_ns();
	flood();
	full = now_ns();
	a = run_plugin(page, PAGE + 8);
	b = run_plugin(page, 3 * PAGE + 8);
	drain(&seen);
	assert_int_equal(sample_at(&seen, page + 8, a)->flags, SAMPLE_MAPPING);
	assert_int_equal(sample_at(&seen, page + 8, a)->file_offset, PAGE + 8);
	assert_int_equal(sample_at(&seen, page + 8, b)->file_offset, 3 * PAGE + 8);
	assert_true(has_gap(&seen, before, full, sample_at(&seen, page + 8, b)->time));

	/* Only now must the kernel write its own record of the loss. That is no second gap. */
	await_unconfirmed_sample(&seen, page);
	assert_true(seen.lost_records > 1000);
	sampler_free(seen.sampler);
}

static void a_flood_on_one_cpu_is_heeded_on_another(void **state)
{
	char *page = reserve_page();
	static struct seen seen;
	size_t fixed = 0;
	uint64_t inode;

	run_on(0);
	start(&seen);
	flood();
	for (int i = 0; i < 16; i++)
		touch_new_code_page();
	run_on(1);
	inode = run_plugin(page, 12);
	drain(&seen);
	assert_int_equal(sample_at(&seen, page + 12, inode)->file_offset, 12);
	for (size_t i = 0; i < seen.count; i++)
		fixed += seen.samples[i].flags & SAMPLE_FIXED_CODE ? seen.samples[i].samples : 0;
	assert_true(fixed >= 16);
	sampler_free(seen.sampler);
}

/* A timer's interrupt cannot release the mmap lock itself, so the kernel takes another path. */
static void a_timer_confirms_mappings_too(void **state)
{
	uint64_t full, end, confirmed = 0, all = 0;
	static struct seen seen;

	run_on(0);
	start_source(&seen, SOURCE_TIMER, NS_PER_MS);
	flood();
	full = now_ns();
	end = clock_ns(CLOCK_THREAD_CPUTIME_ID) + 100 * NS_PER_MS;
	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end)
		for (int i = 0; i < 1000; i++)
			now_ns();
	drain(&seen);
	for (const struct sample *at = seen.samples; at < seen.samples + seen.count; at++) {
		all += at->time > full;
		confirmed += at->time > full && (at->flags & SAMPLE_MAPPING);
	}
	assert_true(all > 0 && confirmed >= all * 9 / 10);
	sampler_free(seen.sampler);
}

/* What is left of our events once their CPUs have been offline for a moment. */
static void stop_all_events(void)
{
	for (int fd = STDERR_FILENO + 1; fd < sysconf(_SC_OPEN_MAX) && fd < MAX_SEEN; fd++)
		ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
}

static void a_new_timer_does_not_hide_a_dead_ring(void **state)
{
	static struct seen seen;
	uint64_t mapped;

	run_on(0);
	start_source(&seen, SOURCE_TIMER, 0);
	drain(&seen);
	stop_all_events();
	sampler_set_freq(seen.sampler, FREQ / 2.0);
	assert_int_equal(sampler_adjust(seen.sampler, NULL), 0);
	/* Past the time at which the CPUs are looked at again. */
	for (uint64_t end = now_ns() + 200 * NS_PER_MS; now_ns() < end;)
		;
	seen.count = 0;
	assert_int_equal(sampler_adjust(seen.sampler, NULL), 0);
	mapped = now_ns();
	touch_new_code_page();
	drain(&seen);
	assert_true(seen.mapped.time >= mapped);
	sampler_free(seen.sampler);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(all_times_are_on_our_clock),
		cmocka_unit_test(in_a_gap_the_kernel_says_what_is_mapped),
		cmocka_unit_test(a_flood_on_one_cpu_is_heeded_on_another),
		cmocka_unit_test(a_timer_confirms_mappings_too),
		cmocka_unit_test(a_new_timer_does_not_hide_a_dead_ring),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
