// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/self_test.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include "util/clock.h"

#define TEST_FREQ 997
#define TEST_MAP_SIZE 1024
#define TEST_CPU_NS NS_PER_SECOND
#define WORK_BYTES (8 << 20)
#define KERNEL_WORK_BYTES (1 << 20)
#define LINE_BYTES 64

static int on_event(void *ctx, const struct event *event)
{
	struct self_test *test = ctx;
	size_t used = strlen(test->events);

	if (!strstr(test->events, event->name.escaped))
		snprintf(test->events + used, sizeof(test->events) - used, "%s%.32s",
			 used ? ", " : "", event->name.escaped);
	return (int)test->event_count++;
}

static void on_sample(void *ctx, const struct sample *sample)
{
	struct self_test *test = ctx;

	test->samples += sample->samples;
	if ((sample->flags & SAMPLE_KERNEL) && sample->ip)
		test->kernel_ip = sample->ip;
}

static void on_sideband(void *ctx, const struct sideband *record)
{
}

static void on_count(void *ctx, unsigned int event, enum counter counter, uint64_t amount)
{
}

static void on_settle(void *ctx, uint64_t time)
{
}

/* Something for every source: time, page faults and cache misses, here and in the kernel. */
static int work(struct error *err)
{
	uint8_t *bytes =
		mmap(NULL, WORK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	volatile uint8_t *lines = bytes;

	if (bytes == MAP_FAILED)
		return fail_memory(err);
	madvise(bytes, WORK_BYTES, MADV_NOHUGEPAGE);
	if (getrandom(bytes, KERNEL_WORK_BYTES, GRND_NONBLOCK) < 0)
		bytes[0] = 1; /* The bytes do not matter, only the kernel's work for them. */
	for (uint64_t i = 0; i < WORK_BYTES / LINE_BYTES; i++)
		lines[i * 40503 * LINE_BYTES % WORK_BYTES]++;
	munmap(bytes, WORK_BYTES);
	return 0;
}

int self_test_run(struct self_test *test, enum source_kind source, struct error *err)
{
	uint64_t end;
	int ret;

	test->options = (struct sampler_options){ .sources = BIT(source),
						  .freq = TEST_FREQ,
						  .ldlat = DEFAULT_LDLAT,
						  .map_size = TEST_MAP_SIZE,
						  .pids = { getpid() },
						  .pid_count = 1 };
	test->sink = (struct sink){ test, on_event, on_sideband, on_sample, on_count, on_settle };
	ret = sampler_new(&test->options, &test->sink, &test->sampler, err) ?:
		      sampler_start(test->sampler, err);
	if (ret)
		return ret;
	end = thread_cpu_ns() + TEST_CPU_NS;
	while (!ret && !test->kernel_ip && thread_cpu_ns() < end)
		ret = work(err) ?: sampler_drain(test->sampler, err);
	sampler_stop(test->sampler);
	if (ret || test->samples)
		return ret;
	return fail(err, -ENODATA,
		    "%s opened, but gave no sample in a second of work\n"
		    "Use another source. A hypervisor may offer events that never fire.",
		    test->events);
}

void self_test_end(struct self_test *test)
{
	sampler_free(test->sampler);
	test->sampler = NULL;
}
