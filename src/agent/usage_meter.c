// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/usage_meter.h"

#include <limits.h>
#include <math.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "track/cgroup_files.h"
#include "util/clock.h"
#include "util/sort.h"

#define MAX_CGROUPS 8192
#define FIRST_SWEEP 64
#define POLL_NS (500 * NS_PER_MS)
/* The CPU time for reading: at the start and the end, and else as a share of the time. */
#define LONGEST_NS (200 * NS_PER_MS)
#define TIME_SHARE 0.002
#define LEAST_NS (2 * NS_PER_MS)

struct baseline {
	struct cgroup_reading reading;
	uint64_t round; /* in which it was taken */
	char path[];
};

struct usage_meter {
	struct cgroup_files *files;
	struct hashset baselines;
	bool complete; /* a cgroup without a baseline was made since the start */
	size_t next_sweep;
	uint64_t rounds, deadline;
	struct workloads all; /* of all events, with the usage of this interval so far */
	int timer_fd;
};

static bool has_path(const void *baseline, const void *path)
{
	return !strcmp(((const struct baseline *)baseline)->path, path);
}

static struct baseline *find_baseline(const struct usage_meter *meter, const char *path)
{
	return hashset_find(&meter->baselines, hash_bytes(path, strlen(path), 0), has_path, path);
}

static void keep_baseline(struct usage_meter *meter, const char *path,
			  const struct cgroup_reading *reading)
{
	size_t length = strlen(path);
	struct baseline *baseline = find_baseline(meter, path);

	if (!baseline && meter->baselines.count < MAX_CGROUPS)
		baseline = hashset_get(&meter->baselines, hash_bytes(path, length, 0), has_path,
				       path, sizeof(*baseline) + length + 1);
	if (!baseline) {
		meter->complete = false;
		return;
	}
	memcpy(baseline->path, path, length + 1);
	baseline->round = meter->rounds;
	/* A file that failed to open this once must not seem new when it opens again. */
	for (int field = 0; field < USAGE_COUNT; field++) {
		if (isnan(reading->values[field]))
			continue;
		baseline->reading.values[field] = reading->values[field];
		baseline->reading.inodes[field] = reading->inodes[field];
	}
}

static bool has_time(const struct usage_meter *meter)
{
	return thread_cpu_ns() < meter->deadline;
}

static bool take_first_reading(void *ctx, const char *path)
{
	struct usage_meter *meter = ctx;
	struct cgroup_reading reading;

	if (!find_baseline(meter, path)) {
		cgroup_files_read(meter->files, path, &reading);
		keep_baseline(meter, path, &reading);
	}
	return meter->complete && has_time(meter);
}

int usage_meter_new(struct usage_meter **out)
{
	struct usage_meter *meter = calloc(1, sizeof(*meter));

	if (!meter || cgroup_files_new(&meter->files)) {
		free(meter);
		return -ENOMEM;
	}
	meter->deadline = thread_cpu_ns() + LONGEST_NS;
	meter->timer_fd = -1;
	meter->complete = true;
	meter->complete = cgroup_files_walk(meter->files, take_first_reading, meter);
	meter->next_sweep = MIN(2 * meter->baselines.count + FIRST_SWEEP, MAX_CGROUPS);
	*out = meter;
	return 0;
}

void usage_meter_free(struct usage_meter *meter)
{
	if (!meter)
		return;
	if (meter->timer_fd >= 0)
		close(meter->timer_fd);
	workloads_clear(&meter->all);
	hashset_clear(&meter->baselines, free);
	cgroup_files_free(meter->files);
	free(meter);
}

/* The @last reading may come after a COMMAND's exit, so its levels count only if no other did. */
static void measure(struct usage_meter *meter, const char *path, double seconds, bool last,
		    struct usage *usage)
{
	const struct baseline *baseline = find_baseline(meter, path);
	struct cgroup_reading now;

	/* Such as NAME_UNKNOWN. */
	if (*path != '/')
		return;
	cgroup_files_read(meter->files, path, &now);
	for (int field = 0; field < USAGE_COUNT; field++) {
		double value = now.values[field];

		if (isnan(value))
			continue;
		if (usage_descs[field].unit == USAGE_BYTES)
			usage_add(usage, field, last && usage->seconds[field] > 0 ? NAN : value,
				  seconds);
		else if (baseline && baseline->reading.inodes[field] == now.inodes[field])
			usage_add(usage, field, MAX(value - baseline->reading.values[field], 0),
				  seconds);
		else if (baseline || meter->complete)
			usage_add(usage, field, MAX(value, 0), seconds);
	}
	keep_baseline(meter, path, &now);
}

static void clear_tallies(struct workloads *workloads)
{
	struct workload_row *row;

	for (size_t cursor = 0; (row = hashset_next(&workloads->rows, &cursor));)
		row->tally = (struct tally){ 0 };
}

/* Time may not suffice for all, so the busiest go first, and those that have waited move up. */
static int measure_all(struct usage_meter *meter, double seconds, bool last)
{
	uint64_t allowed = last ? LONGEST_NS : (uint64_t)(seconds * TIME_SHARE * NS_PER_SECOND);
	size_t count = meter->all.rows.count;
	struct workload_row **rows = workloads_sorted(&meter->all);
	struct sort_pair *order = rows ? calloc(count + 1, sizeof(*order)) : NULL;
	char path[PATH_MAX];

	if (!order) {
		free(rows);
		return -ENOMEM;
	}
	meter->rounds++;
	for (size_t i = 0; i < count; i++) {
		const struct baseline *baseline =
			find_baseline(meter, text_unescape(rows[i]->keys[0], path, sizeof(path)));
		uint64_t waited = meter->rounds - (baseline ? baseline->round : 0);

		order[i] =
			(struct sort_pair){ UINT64_MAX - waited * (uint64_t)rows[i]->tally.samples,
					    i };
	}
	sort_pairs(order, count);
	meter->deadline = thread_cpu_ns() + MAX(allowed, LEAST_NS);
	for (size_t i = 0; i < count && has_time(meter); i++) {
		struct workload_row *row = rows[order[i].value];

		measure(meter, text_unescape(row->keys[0], path, sizeof(path)), seconds, last,
			&row->usage);
	}
	free(order);
	free(rows);
	return 0;
}

int usage_meter_start_polling(struct usage_meter *meter)
{
	const struct itimerspec every = { { 0, POLL_NS }, { 0, POLL_NS } };

	meter->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (meter->timer_fd < 0 || timerfd_settime(meter->timer_fd, 0, &every, NULL))
		return -errno;
	return meter->timer_fd;
}

/* What is left out for want of memory is made up for by a later reading. */
void usage_meter_poll(struct usage_meter *meter, const struct profile *interval)
{
	uint64_t ticks;

	if (read(meter->timer_fd, &ticks, sizeof(ticks)) != sizeof(ticks))
		return;
	for (size_t i = 0; i < interval->count; i++)
		workloads_add_hist(&meter->all, interval->dumps[i].hist);
	measure_all(meter, (double)(ticks * POLL_NS) / NS_PER_SECOND, false);
	clear_tallies(&meter->all);
}

static bool keep_existing(void *item, void *ctx)
{
	struct baseline *baseline = item;

	if (cgroup_files_exist(ctx, baseline->path))
		return true;
	free(baseline);
	return false;
}

void usage_meter_fill(struct usage_meter *meter, struct profile *interval, bool last)
{
	int ret = 0;

	for (size_t i = 0; i < interval->count && !ret; i++)
		ret = workloads_add_hist(&interval->dumps[i].workloads, interval->dumps[i].hist) ?:
			      workloads_merge(&meter->all, &interval->dumps[i].workloads);
	ret = ret ?: measure_all(meter, interval->seconds, last);
	clear_tallies(&meter->all);
	for (size_t i = 0; i < interval->count && !ret; i++)
		ret = workloads_merge(&interval->dumps[i].workloads, &meter->all);
	if (ret)
		profile_clear_workloads(interval);
	workloads_clear(&meter->all);
	if (meter->baselines.count >= meter->next_sweep) {
		hashset_filter(&meter->baselines, keep_existing, meter->files);
		meter->next_sweep = MIN(2 * meter->baselines.count + FIRST_SWEEP, MAX_CGROUPS);
	}
}
