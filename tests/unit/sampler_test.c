// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The live sampler, on this very process. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "collect/bpf/sampler.h"
#include "unit.h"
#include "util/clock.h"

#define PAGE 4096
#define MAX_SEEN 4096

struct seen {
	struct sampler *sampler;
	struct sampler_options options;
	struct sink sink;
	struct sample samples[MAX_SEEN];
	size_t count;
	struct sideband mapped;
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
}

static void on_sample(void *ctx, const struct sample *sample)
{
	struct seen *seen = ctx;

	assert_true(seen->count < MAX_SEEN);
	seen->samples[seen->count++] = *sample;
}

static void on_count(void *ctx, unsigned int event, enum counter counter, uint64_t amount)
{
}

static void on_settle(void *ctx, uint64_t time)
{
	((struct seen *)ctx)->settled = time;
}

/* Every page fault is a sample, so nothing here depends on timing. */
static void start(struct seen *seen)
{
	struct error err = { 0 };

	memset(seen, 0, sizeof(*seen));
	seen->options = (struct sampler_options){ .source = "faults",
						  .period = 1,
						  .map_size = MAX_SEEN,
						  .user = true,
						  .pids = { getpid() },
						  .pid_count = 1 };
	seen->sink = (struct sink){ seen, on_event, on_sideband, on_sample, on_count, on_settle };
	sampler_new(&seen->options, &seen->sink, &seen->sampler, &err);
	assert_string_equal(err.text, "");
	assert_int_equal(sampler_start(seen->sampler, NULL), 0);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(all_times_are_on_our_clock),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
