// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/bpf/bursts.h"

#include <bpf/bpf.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe.skel.h"

struct bursts {
	struct probe_bpf *skeleton;
	/*
	 * The machine's first event on a task patches kernel text and waits for RCU, and the last
	 * one undoes that. This one, which counts nothing, keeps bursts from doing so each time.
	 */
	int keeper;
	struct {
		int event, link;
	} slots[MAX_BURSTS];
};

static int open_on_thread(struct perf_event_attr *attr, int32_t tid)
{
	long fd;

	attr->size = sizeof(*attr);
	attr->disabled = attr->exclude_kernel = attr->exclude_hv = 1;
	fd = syscall(SYS_perf_event_open, attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : (int)fd;
}

int bursts_new(const struct kernel_types *types, struct bursts **out, struct error *err)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = kernel_types_path(types));
	struct perf_event_attr dummy = { .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_DUMMY };
	struct bursts *bursts = calloc(1, sizeof(*bursts));
	int ret = 0;

	if (!bursts)
		return fail_memory(err);
	memset(bursts->slots, -1, sizeof(bursts->slots));
	bursts->keeper = open_on_thread(&dummy, 0);
	if (bursts->keeper < 0)
		ret = fail(err, bursts->keeper, "cannot open a perf event on a thread: %s",
			   strerror(-bursts->keeper));
	else if (!(bursts->skeleton = probe_bpf__open_opts(&options)) ||
		 probe_bpf__load(bursts->skeleton))
		ret = fail(err, -errno,
			   "cannot load the probing program, which needs Linux 5.17: %s",
			   strerror(errno));
	if (ret)
		bursts_free(bursts);
	else
		*out = bursts;
	return ret;
}

static void close_slot(struct bursts *bursts, unsigned int slot)
{
	if (bursts->slots[slot].event >= 0)
		close(bursts->slots[slot].event);
	if (bursts->slots[slot].link >= 0)
		close(bursts->slots[slot].link);
	bursts->slots[slot].event = bursts->slots[slot].link = -1;
}

void bursts_free(struct bursts *bursts)
{
	if (!bursts)
		return;
	for (unsigned int slot = 0; slot < MAX_BURSTS; slot++)
		close_slot(bursts, slot);
	if (bursts->keeper >= 0)
		close(bursts->keeper);
	probe_bpf__destroy(bursts->skeleton);
	free(bursts);
}

void bursts_describe_pages(struct bursts *bursts, const struct physical_memory *physical)
{
	bursts->skeleton->bss->physical = *physical;
}

int burst_start(struct bursts *bursts, unsigned int slot, int32_t tid, uint64_t address,
		unsigned int hits, const struct burst_request *request)
{
	LIBBPF_OPTS(bpf_link_create_opts, options, .perf_event.bpf_cookie = slot);
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT,
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = address,
		.bp_len = sizeof(long),
		.sample_period = 1,
		.remove_on_exec = 1,
	};
	/* A spent event does not always fire again, so each burst has its own. */
	int event = open_on_thread(&attr, tid), ret;

	if (event < 0)
		return event;
	bursts->skeleton->bss->bursts[slot] = (struct burst){ .request = *request };
	ret = bpf_link_create(bpf_program__fd(bursts->skeleton->progs.memlens_probe), event,
			      BPF_PERF_EVENT, &options);
	bursts->slots[slot].event = event;
	bursts->slots[slot].link = ret;
	/* The kernel counts the hits and disables the event, whatever becomes of us. */
	if (ret >= 0)
		ret = ioctl(event, PERF_EVENT_IOC_REFRESH, hits) ? -errno : 0;
	if (ret)
		close_slot(bursts, slot);
	return ret;
}

unsigned int burst_hits(const struct bursts *bursts, unsigned int slot)
{
	return __atomic_load_n(&bursts->skeleton->bss->bursts[slot].result.hits, __ATOMIC_RELAXED);
}

const struct burst_result *burst_end(struct bursts *bursts, unsigned int slot)
{
	close_slot(bursts, slot);
	return &bursts->skeleton->bss->bursts[slot].result;
}
