// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Pushes a large host's samples through the real maps, drain, resolver, hist and JSON output, and
 * prints the CPU seconds that the agent's part took. Usage: big_host SAMPLES DISTINCT_KEYS
 */
#include <link.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "attribute/resolver.h"
#include "cli/show.h"
#include "collect/bpf/drain.h"
#include "util/clock.h"
#include "util/hashset.h"
#include "util/parse.h"

#define MAX_TEXTS 64
#define THREAD_NAMES 64
#define CHECK_EVERY 256

struct host {
	struct {
		uint64_t start, size;
	} texts[MAX_TEXTS]; /* our own libraries stand in for a host's programs */
	size_t text_count;
	struct program *program;
	struct drain *drain;
	struct resolver *resolver;
	const struct format *format;
	struct profile *profile;
	uint64_t spent;
};

static void check(int ret)
{
	if (ret < 0)
		abort();
}

static int note_text(struct dl_phdr_info *info, size_t size, void *ctx)
{
	struct host *host = ctx;

	for (int i = 0; i < info->dlpi_phnum && host->text_count < MAX_TEXTS; i++) {
		if (info->dlpi_phdr[i].p_type == PT_LOAD && (info->dlpi_phdr[i].p_flags & PF_X)) {
			host->texts[host->text_count].start =
				info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
			host->texts[host->text_count++].size = info->dlpi_phdr[i].p_memsz;
		}
	}
	return 0;
}

static void add_cell(void *ctx, const struct cell_key *key, struct sample *sample)
{
	struct host *host = ctx;

	resolver_sample(host->resolver, sample, IP_AS_IS);
}

static void add_row(void *ctx, struct sample *sample)
{
	check(hist_add(((struct host *)ctx)->profile->dumps[0].hist, sample));
}

static uint64_t cpu_used(struct host *host)
{
	return clock_ns(CLOCK_PROCESS_CPUTIME_ID) + resolver_opener_cpu_ns(host->resolver) +
	       resolver_symbolizer_cpu_ns(host->resolver);
}

static void drain(struct host *host)
{
	uint64_t start = cpu_used(host);

	check(program_swap(host->program));
	check(drain_run(host->drain, &(struct drain_visitor){ host, add_cell }));
	resolver_flush(host->resolver, true);
	host->spent += cpu_used(host) - start;
}

static void inject(struct host *host, uint64_t key)
{
	uint64_t random = hash_number(hash_number(key + 1));
	size_t text = random % host->text_count;
	char name[16];

	snprintf(name, sizeof(name), "worker-%u", (unsigned int)(key % THREAD_NAMES));
	prctl(PR_SET_NAME, name);
	check(program_inject(host->program, &(struct raw_sample){
						    .cookie = STREAM_COOKIE(0, STREAM_LOADS),
						    .ip = host->texts[text].start +
							  (random >> 8) % host->texts[text].size,
						    .period = 1000,
						    .data_src = 0x10668100842,
						    .weight = 70,
					    }));
}

static void set_up(struct host *host, struct view **view)
{
	struct view_options options = { .top = -1, .percent_limit = -1 };
	const struct settings settings = { .capacity[CELL_MAP] = DEFAULT_MAP_SIZE,
					   .kinds = BIT(STREAM_LOADS),
					   .weigh = 1 };
	struct resolver_options names = {
		.live = true, .max_memory = 64 << 20, .deliver = add_row, .ctx = host
	};

	dl_iterate_phdr(note_text, host);
	check(format_choose("json", &options, &host->format, NULL));
	check(view_new(&options, view, NULL));
	names.keys = hist_shape_keys(view_shape(*view));
	check(profile_new(view_shape(*view), &host->profile));
	check(profile_event(host->profile,
			    &(struct event){ { "mem-loads" }, { "pmu" }, ALL_GROUPS }));
	check(program_new(&settings, true, &host->program, NULL));
	check(drain_new(host->program, &host->drain));
	check(resolver_new(&names, &host->resolver, NULL));
}

int main(int argc, char **argv)
{
	struct host host = { 0 };
	uint64_t samples, keys, start;
	struct view *view;
	struct buffer dump = { 0 };

	if (argc != 3 || parse_count(argv[1], &samples) || parse_count(argv[2], &keys) || !keys)
		return EXIT_USAGE;
	set_up(&host, &view);
	if (!host.text_count)
		return EXIT_FAILURE;
	for (uint64_t i = 0; i < samples; i++) {
		inject(&host, i % keys);
		if (i % CHECK_EVERY == 0 && (program_wakeups(host.program) & BIT(WAKE_FILLING)))
			drain(&host);
	}
	drain(&host);
	start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	check(render(host.format, view, host.profile, &dump));
	host.spent += clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start;
	if (hist_total(host.profile->dumps[0].hist)->samples != (double)samples)
		abort();
	printf("%f %zu\n", (double)host.spent / NS_PER_SECOND,
	       hist_size(host.profile->dumps[0].hist));
	buffer_release(&dump);
	return 0;
}
