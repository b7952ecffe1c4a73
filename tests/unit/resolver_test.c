// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "attribute/resolver.h"
#include "util/clock.h"

#define ALL_KEYS (KEY_BIT(KEY_COUNT) - 1)
#define KERNEL_TEXT 0xffffffffc0000000ULL

static struct resolver *resolver;

static enum key wanted_key;
static char delivered[4096];

static void deliver(void *ctx, struct sample *sample)
{
	snprintf(delivered, sizeof(delivered), "%s", text_chars(sample->keys[wanted_key].text));
}

static int start(bool live)
{
	return resolver_new(&(struct resolver_options){ ALL_KEYS, live, .deliver = deliver },
			    &resolver, NULL);
}

static int start_recorded(void **state)
{
	return start(false);
}

static int start_live(void **state)
{
	return start(true);
}

static int stop(void **state)
{
	resolver_free(resolver);
	return 0;
}

static void task(enum sideband_kind kind, uint64_t time, int pid, int tid, int parent,
		 const char *name)
{
	resolver_sideband(resolver,
			  &(struct sideband){ kind, time, pid, tid, parent, parent, raw_of(name) });
}

static void map(enum sideband_kind kind, uint64_t time, int pid, const char *name, uint64_t start)
{
	resolver_sideband(resolver, &(struct sideband){ kind, time, pid, pid, .name = raw_of(name),
							.mapping = { start, 2 * COLD_SPAN,
								     .executable = true } });
}

static const char *text_of(enum key key, struct sample sample)
{
	wanted_key = key;
	*delivered = '\0';
	resolver_sample(resolver, &sample, IP_AS_IS);
	resolver_flush(resolver, true);
	return delivered;
}

static const char *text_at(enum key key, uint64_t time, int pid, uint64_t ip)
{
	return text_of(key, (struct sample){ .time = time,
					     .pid = pid,
					     .tid = pid,
					     .ip = ip,
					     .flags = ip >> 63 ? SAMPLE_KERNEL : 0 });
}

static void history_follows_fork_exec_and_reuse(void **state)
{
	task(SIDEBAND_COMM, 0, 1, 1, 0, "shell");
	map(SIDEBAND_MMAP, 0, 1, "/missing/shell", 0x1000);
	task(SIDEBAND_FORK, 10, 2, 2, 1, NULL);
	task(SIDEBAND_EXEC, 20, 2, 2, 0, "tool");
	map(SIDEBAND_MMAP, 22, 2, "/missing/tool", 0x1000);
	task(SIDEBAND_EXIT, 30, 2, 2, 1, NULL);
	task(SIDEBAND_FORK, 40, 2, 2, 99, NULL);
	assert_string_equal(text_at(KEY_DSO, 15, 2, 0x1010), "shell");
	assert_string_equal(text_at(KEY_COMM, 15, 2, 0x1010), "shell");
	assert_string_equal(text_at(KEY_DSO, 21, 2, 0x1010), NAME_UNKNOWN);
	resolver_settle(resolver, 25);
	assert_string_equal(text_at(KEY_SYMOFF, 25, 2, 0x1010), "tool+0x10");
	assert_string_equal(text_at(KEY_SYM, 25, 2, 0x1010), NAME_UNKNOWN);
	assert_string_equal(text_at(KEY_COMM, 35, 2, 0x1010), "tool");
	assert_string_equal(text_at(KEY_DSO, 45, 2, 0x1010), NAME_UNKNOWN);
	assert_string_equal(text_at(KEY_COMM, 45, 2, 0x1010), NAME_UNKNOWN);
	assert_string_equal(text_at(KEY_COMM, 45, 0, 0x1010), "swapper");
}

static void a_process_lasts_until_its_last_thread_exits(void **state)
{
	task(SIDEBAND_EXEC, 1, 2, 2, 0, "tool");
	map(SIDEBAND_MMAP, 2, 2, "/missing/tool", 0x1000);
	task(SIDEBAND_FORK, 3, 2, 3, 2, NULL);
	task(SIDEBAND_EXIT, 4, 2, 2, 1, NULL);
	resolver_settle(resolver, 60 * NS_PER_SECOND);
	assert_string_equal(text_at(KEY_DSO, 60 * NS_PER_SECOND, 2, 0x1010), "tool");
	task(SIDEBAND_EXIT, 61 * NS_PER_SECOND, 2, 3, 1, NULL);
	resolver_settle(resolver, 120 * NS_PER_SECOND);
	assert_string_equal(text_at(KEY_DSO, 120 * NS_PER_SECOND, 2, 0x1010), NAME_UNKNOWN);
}

static void modules_and_bpf_programs(void **state)
{
	map(SIDEBAND_MMAP, 0, -1, "/lib/modules/1/dm-crypt.ko.xz", KERNEL_TEXT);
	map(SIDEBAND_KSYMBOL, 10, -1, "bpf_prog_1_first", KERNEL_TEXT - 2 * COLD_SPAN);
	map(SIDEBAND_KSYMBOL_GONE, 20, -1, "bpf_prog_1_first", KERNEL_TEXT - 2 * COLD_SPAN);
	map(SIDEBAND_KSYMBOL, 30, -1, "bpf_prog_2_next", KERNEL_TEXT - 2 * COLD_SPAN);
	assert_string_equal(text_at(KEY_SYMOFF, 15, 1, KERNEL_TEXT + 8), "[dm_crypt]+0x8");
	assert_string_equal(text_at(KEY_SYM, 15, 1, KERNEL_TEXT - 8), "bpf_prog_1_first");
	assert_string_equal(text_at(KEY_DSO, 25, 1, KERNEL_TEXT - 8), "[kernel.kallsyms]");
	assert_string_equal(text_at(KEY_SYM, 35, 1, KERNEL_TEXT - 8), "bpf_prog_2_next");
}

static void coarse_samples_say_what_they_are(void **state)
{
	struct sample cold = { .flags = SAMPLE_COLD, .pid = 1, .address = COLD_SPAN };

	map(SIDEBAND_MMAP, 0, 1, "[heap]", COLD_SPAN - 4096);
	assert_string_equal(text_of(KEY_CACHELINE, cold), NAME_COLD);
	assert_string_equal(text_of(KEY_DATA_OBJECT, cold), "[heap]");
	cold.address += COLD_SPAN;
	assert_string_equal(text_of(KEY_DATA_OBJECT, cold), NAME_COLD);
	cold.access.bucket[GROUP_OP] = OP_NONE;
	assert_string_equal(text_of(KEY_DATA_OBJECT, cold), NAME_NONE);
	assert_string_equal(text_of(KEY_SYM, (struct sample){ .flags = SAMPLE_OVERFLOW }),
			    NAME_OVERFLOW);
}

static void accesses_read_as_in_perf(void **state)
{
	struct sample sample = { .access = { .level = LEVEL_RAM | LEVEL_REMOTE },
				 .page_size = 2 << 20 };

	assert_string_equal(text_of(KEY_MEM, sample), "Remote RAM hit");
	assert_string_equal(text_of(KEY_LOCKED, sample), "N/A");
	assert_string_equal(text_of(KEY_PAGE_SIZE, sample), "2M");
	sample.access = (struct access){ .level = LEVEL_L1 | LEVEL_MISS, .locked = LOCKED_YES };
	assert_string_equal(text_of(KEY_MEM, sample), "L1 miss");
	assert_string_equal(text_of(KEY_LOCKED, sample), "Yes");
}

static void return_addresses_belong_to_their_call(void **state)
{
	uint64_t stack[] = { (uintptr_t)start_live, (uintptr_t)stop + 1, (uintptr_t)stop, 8 };
	struct sample sample = {
		.time = now_ns(), .pid = getpid(), .stack = stack, .user_depth = 2
	};

	assert_string_equal(text_of(KEY_STACK, sample), "start_live\nstop");
	sample.user_depth = 4;
	assert_null(strstr(text_of(KEY_STACK, sample), "stop\nstop\n"));
	assert_non_null(strstr(text_of(KEY_STACK, sample), "\n[unknown]"));
}

static void a_caller_is_named_afresh_when_its_code_is_replaced(void **state)
{
	uint64_t user[] = { (uintptr_t)start_live, (uintptr_t)stop + 1 };
	uint64_t kernel[] = { KERNEL_TEXT - 8, KERNEL_TEXT - 8 };
	struct sample before = { .time = now_ns(),
				 .pid = getpid(),
				 .image = 1,
				 .stack = user,
				 .user_depth = 2 },
		      after = before;

	assert_string_equal(text_of(KEY_STACK, before), "start_live\nstop");
	map(SIDEBAND_MMAP, now_ns(), getpid(), "/missing/next", user[1] - COLD_SPAN);
	after.time = now_ns();
	after.layout++;
	assert_string_equal(text_of(KEY_STACK, after), "[next]\n[next]");
	assert_string_equal(text_of(KEY_STACK, before), "start_live\nstop");

	before = (struct sample){
		.flags = SAMPLE_KERNEL, .time = 15, .image = 1, .stack = kernel, .kernel_depth = 2
	};
	after = before;
	after.time = 35;
	map(SIDEBAND_KSYMBOL, 10, -1, "first", KERNEL_TEXT - 2 * COLD_SPAN);
	map(SIDEBAND_KSYMBOL, 30, -1, "next", KERNEL_TEXT - 2 * COLD_SPAN);
	assert_string_equal(text_of(KEY_STACK, before), "first\nfirst");
	assert_string_equal(text_of(KEY_STACK, after), "next\nnext");
}

static void lost_records_are_made_up_from_proc(void **state)
{
	uint64_t ip = (uintptr_t)stop;

	map(SIDEBAND_MMAP, now_ns(), getpid(), "/missing/stale", ip - COLD_SPAN);
	assert_string_equal(text_at(KEY_DSO, now_ns(), getpid(), ip), "stale");
	task(SIDEBAND_LOST, now_ns(), 0, 0, 0, NULL);
	assert_string_equal(text_at(KEY_SYM, now_ns(), getpid(), ip), "stop");
}

static void a_perf_map_is_news_while_its_process_lasts(void **state)
{
	char path[32];
	FILE *file;

	resolver_settle(resolver, now_ns());
	assert_false(resolver_take_news(resolver));
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	file = fopen(path, "we");
	assert_non_null(file);
	fclose(file);
	map(SIDEBAND_MMAP, now_ns(), getpid(), "//anon", 0x1000);
	text_at(KEY_SYM, now_ns(), getpid(), 0x1000);
	unlink(path);
	assert_true(resolver_take_news(resolver));
	resolver_settle(resolver, now_ns());
	assert_true(resolver_take_news(resolver));
	task(SIDEBAND_EXEC, now_ns(), getpid(), getpid(), 0, "next");
	resolver_settle(resolver, now_ns());
	assert_false(resolver_take_news(resolver));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(history_follows_fork_exec_and_reuse, start_recorded,
						stop),
		cmocka_unit_test_setup_teardown(a_process_lasts_until_its_last_thread_exits,
						start_recorded, stop),
		cmocka_unit_test_setup_teardown(modules_and_bpf_programs, start_recorded, stop),
		cmocka_unit_test_setup_teardown(coarse_samples_say_what_they_are, start_recorded,
						stop),
		cmocka_unit_test_setup_teardown(accesses_read_as_in_perf, start_recorded, stop),
		cmocka_unit_test_setup_teardown(return_addresses_belong_to_their_call, start_live,
						stop),
		cmocka_unit_test_setup_teardown(a_caller_is_named_afresh_when_its_code_is_replaced,
						start_live, stop),
		cmocka_unit_test_setup_teardown(lost_records_are_made_up_from_proc, start_live,
						stop),
		cmocka_unit_test_setup_teardown(a_perf_map_is_news_while_its_process_lasts,
						start_live, stop),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
