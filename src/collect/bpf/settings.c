// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/bpf/settings.h"

#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "collect/bpf/explain.h"
#include "util/sysfile.h"

#define INITIAL_PID_NAMESPACE 0xEFFFFFFCU
/* A drain comes when 3/8 are used, so a large host needs more to keep drains rare. */
#define CGROUPS_PER_CPU 64
#define FEWEST_CGROUPS 1024
#define MOST_CGROUPS 8192
/* Each sample may bring a new stack. The map holds so many seconds of them, within these bounds. */
#define STACK_SECONDS 2
#define FEWEST_STACKS 1024
#define CELLS_PER_STACK 4
/*
 * So many seconds' worth of samples bring the steering step forward. A sudden load takes two such
 * steps, since idle time dilutes the first, which keeps that second within 4 times the target.
 */
#define BURST_SECONDS 1.5

/* The number of the v1 hierarchy with one of the mount's controllers; any, if it is NULL. */
static unsigned int find_hierarchy(const struct mntent *mount)
{
	char lines[8192], *rest = lines;

	if (sysfile_read(lines, sizeof(lines), "/proc/self/cgroup"))
		return 0;
	while (rest) {
		char *line = strsep(&rest, "\n");
		unsigned int number = strtoul(strsep(&line, ":"), NULL, 10);

		if (number && line && (!mount || hasmntopt(mount, strsep(&line, ",:"))))
			return number;
	}
	return 0;
}

static unsigned int hierarchy_of_device(dev_t device)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	unsigned int number = 0;
	struct mntent mount;
	char buf[4096];
	struct stat st;

	if (!mounts)
		return 0;
	while (!number && getmntent_r(mounts, &mount, buf, sizeof(buf)))
		if (!strcmp(mount.mnt_type, "cgroup") && !stat(mount.mnt_dir, &st) &&
		    st.st_dev == device)
			number = find_hierarchy(&mount);
	endmntent(mounts);
	return number;
}

/* Takes a folder, or a path as the `cgroup` key and /proc/PID/cgroup print it. */
static int find_cgroup(const char *name, struct settings *settings, struct error *err)
{
	static const char *const roots[] = {
		"",
		"/sys/fs/cgroup/",
		"/sys/fs/cgroup/unified/",
		"/sys/fs/cgroup/memory/",
		"/sys/fs/cgroup/cpu/",
		"/sys/fs/cgroup/pids/",
		"/sys/fs/cgroup/systemd/",
	};

	for (size_t i = 0; i < ARRAY_SIZE(roots); i++) {
		char path[PATH_MAX];
		struct statfs fs;
		struct stat st;

		snprintf(path, sizeof(path), "%s%s", roots[i], name);
		if (statfs(path, &fs) || stat(path, &st) || !S_ISDIR(st.st_mode))
			continue;
		if (fs.f_type == CGROUP_SUPER_MAGIC)
			settings->cgroup_hierarchy = hierarchy_of_device(st.st_dev);
		if (fs.f_type == CGROUP2_SUPER_MAGIC || settings->cgroup_hierarchy) {
			settings->cgroup_id = st.st_ino;
			return 0;
		}
	}
	return fail(err, -ENOENT,
		    "--cgroup %s: no such cgroup\n"
		    "Give a folder under /sys/fs/cgroup, or a path as `-s cgroup` shows it.",
		    name);
}

static int set_filters(const struct sampler_options *options, struct settings *settings,
		       struct error *err)
{
	struct stat st;

	if (stat("/proc/self/ns/pid", &st))
		return fail(err, -errno, "cannot read /proc/self/ns/pid: %s\nMount /proc.",
			    strerror(errno));
	settings->pid_namespace = st.st_ino == INITIAL_PID_NAMESPACE ? 0 : st.st_ino;
	settings->pid_count = options->pid_count;
	memcpy(settings->pids, options->pids, sizeof(settings->pids));
	settings->descendants = options->descendants;
	return options->cgroup ? find_cgroup(options->cgroup, settings, err) : 0;
}

static uint32_t stack_capacity(const struct sampler_options *options, const struct plan *plan)
{
	uint64_t rate = options->freq * plan->count * sysconf(_SC_NPROCESSORS_ONLN);
	uint64_t most = options->map_size / CELLS_PER_STACK;

	return options->period ? most : MIN(MAX(STACK_SECONDS * rate, FEWEST_STACKS), most);
}

int settings_make(const struct sampler_options *options, const struct plan_request *request,
		  const struct plan *plan, struct settings *settings, struct error *err)
{
	long max_stack = kernel_setting("perf_event_max_stack") ?: MAX_STACK_DEPTH;
	long cgroups = CGROUPS_PER_CPU * sysconf(_SC_NPROCESSORS_ONLN);
	unsigned int needs = options->needs;

	*settings = (struct settings){
		.capacity[CELL_MAP] = options->map_size,
		.capacity[STACK_MAP] = needs & NEED_STACK ? stack_capacity(options, plan) : 0,
		.capacity[CGROUP_MAP] =
			needs & NEED_CGROUP ? MIN(MAX(cgroups, FEWEST_CGROUPS), MOST_CGROUPS) : 0,
		.max_stack = MIN(max_stack, MAX_STACK_DEPTH),
		.weigh = options->weigh,
		.exclude_user = request->exclude_user,
		.exclude_kernel = request->exclude_kernel,
		.pool_kernel = !(needs & (NEED_PID | NEED_ADDRESS | NEED_STACK)),
		.want_candidates = options->probe,
		.want_tid = !!(needs & NEED_TID),
		.want_cpu = !!(needs & NEED_CPU),
		.want_cgroup = !!(needs & NEED_CGROUP),
		.want_cgroup_v1 = (needs & NEED_CGROUP) && find_hierarchy(NULL),
		.want_address = !!(needs & NEED_ADDRESS),
		.want_page_size = !!(needs & NEED_PAGE_SIZE),
		.want_data_node = !!(needs & NEED_DATA_NODE),
		.want_stack = !!(needs & NEED_STACK),
	};
	for (const struct stream *stream = plan->streams; stream < plan->streams + plan->count;
	     stream++) {
		settings->kinds |= BIT(stream->kind);
		if (stream->kind == STREAM_TIMER && settings->want_address)
			settings->slot_ns = PERIODS_PER_SLOT * stream->attr.sample_period;
		if (stream->kind != STREAM_TIMER && !options->period)
			settings->burst = MAX((uint64_t)(BURST_SECONDS * (double)options->freq),
					      ENOUGH_SAMPLES);
	}
	return set_filters(options, settings, err);
}
