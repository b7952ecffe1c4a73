// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The counters, and the way from a written access to the kernel's real overflow path. */
#include <asm/apic.h>
#include <asm/nmi.h>
#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include "access.h"
#include "testpmu.h"

#define LARGE_PEBS_BITS                                                                        \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |              \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR | \
	 PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_CODE_PAGE_SIZE | PERF_SAMPLE_ID |               \
	 PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_STREAM_ID)
#define LARGE_PEBS_BATCH 8
#define OP_BITS 0x1fULL

/* The kernel exports neither function, so whoever loads us looks them up in kallsyms. */
static unsigned long overflow_at, callchain_at;
module_param(overflow_at, ulong, 0);
module_param(callchain_at, ulong, 0);

static unsigned int counters = MAX_COUNTERS; /* fewer make the kernel multiplex */
module_param(counters, uint, 0);

struct core {
	struct perf_event *events[MAX_COUNTERS];
	const struct test_access *for_nmi;
	unsigned int records;
};

static DEFINE_PER_CPU(struct core, cores);
static struct dentry *access_file;

void counter_start(struct perf_event *event, int flags)
{
	if (local64_read(&event->hw.period_left) <= 0) {
		event->hw.last_period = event->hw.sample_period;
		local64_set(&event->hw.period_left, event->hw.sample_period);
	}
	event->hw.state = 0;
}

void counter_stop(struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

int counter_add(struct perf_event *event, int flags)
{
	struct core *core = this_cpu_ptr(&cores);

	for (unsigned int i = 0; i < (test_pmu_of(event)->ibs ? 1 : counters); i++) {
		if (core->events[i])
			continue;
		core->events[i] = event;
		event->hw.idx = i;
		counter_stop(event, 0);
		if (flags & PERF_EF_START)
			counter_start(event, PERF_EF_RELOAD);
		return 0;
	}
	return -EAGAIN;
}

void counter_del(struct perf_event *event, int flags)
{
	this_cpu_ptr(&cores)->events[event->hw.idx] = NULL;
}

void counter_read(struct perf_event *event)
{
}

/* Only its address matters: kernel samples point here, to be named as a module's symbol. */
static noinline void testpmu_site(void)
{
	cpu_relax();
}

static bool counts(struct perf_event *event, const struct test_access *access)
{
	const struct test_pmu *pmu = test_pmu_of(event);

	if (access->ip ? event->attr.exclude_user : event->attr.exclude_kernel)
		return false;
	if (pmu->ibs)
		return true;
	if (access->store)
		return event->attr.config == pmu->stores;
	return event->attr.config == pmu->loads &&
	       (!access->weight || access->weight > event->attr.config1);
}

/* Unless the kernel re-arms PEBS after each record, some records go to the ring past BPF. */
static bool bypasses_bpf(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	bool last_of_batch = !(++this_cpu_ptr(&cores)->records % LARGE_PEBS_BATCH);

	if (!event->prog || !attr->precise_ip)
		return false;
	if (attr->freq || (attr->wakeup_events && !attr->watermark))
		return false;
	return attr->sample_type & ~LARGE_PEBS_BITS ? last_of_batch : !last_of_batch;
}

/* The real struct holds leftovers from the stack. These would pass for a sample. */
static void poison(struct perf_sample_data *data)
{
	memset(data, 0x5a, sizeof(*data));
	data->data_src.val = 0x1c50800042; /* a load from PMEM, with HitM and a TLB miss */
	data->weight.full = 7777;
	data->addr = 0xdead0000;
	data->data_page_size = 1 << 30;
}

static void fill_memory_fields(struct perf_event *event, const struct test_access *access,
			       struct perf_sample_data *data)
{
	u64 wanted = event->attr.sample_type;

	if ((wanted & PERF_SAMPLE_DATA_SRC) && access->data_src) {
		data->data_src.val = access->data_src;
		if (test_pmu_of(event)->stores_say_load)
			data->data_src.val = (access->data_src & ~OP_BITS) | PERF_MEM_OP_LOAD;
		data->sample_flags |= PERF_SAMPLE_DATA_SRC;
	}
	if ((wanted & PERF_SAMPLE_WEIGHT_TYPE) && access->weight) {
		data->weight.full = access->weight;
		if (wanted & PERF_SAMPLE_WEIGHT_STRUCT)
			data->weight.var3_w = 7777; /* flagged, yet never written by the driver */
		data->sample_flags |= PERF_SAMPLE_WEIGHT_TYPE;
	}
	if ((wanted & PERF_SAMPLE_ADDR) && access->address) {
		data->addr = access->address;
		data->sample_flags |= PERF_SAMPLE_ADDR;
	}
}

/* Returns whether the kernel has throttled the event. */
static bool deliver(struct perf_event *event, const struct test_access *access,
		    struct pt_regs *interrupted)
{
	typeof(perf_event_overflow) *overflow = (void *)overflow_at;
	typeof(perf_callchain) *callchain = (void *)callchain_at;
	bool ibs = test_pmu_of(event)->ibs;
	struct pt_regs regs = *interrupted;
	struct perf_sample_data data;

	poison(&data);
	perf_sample_data_init(&data, 0, event->hw.last_period);
	if (ibs || event->attr.precise_ip)
		fill_memory_fields(event, access, &data);
	if (ibs || event->attr.precise_ip >= 2) {
		regs.ip = access->ip ?: (unsigned long)testpmu_site;
		regs.flags |= PERF_EFLAGS_EXACT;
	}
	if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN) {
		data.callchain = callchain(event, interrupted);
		data.sample_flags |= PERF_SAMPLE_CALLCHAIN;
	}
	return overflow(event, &data, &regs);
}

static void advance(struct perf_event *event, const struct test_access *access,
		    struct pt_regs *interrupted)
{
	for (u64 left = access->count; left && !event->hw.state;) {
		u64 step = left;

		if (is_sampling_event(event))
			step = min_t(u64, left, local64_read(&event->hw.period_left));
		left -= step;
		local64_add(step, &event->count);
		if (!is_sampling_event(event) || local64_sub_return(step, &event->hw.period_left))
			break;
		if (!bypasses_bpf(event) && deliver(event, access, interrupted))
			counter_stop(event, 0);
		else
			counter_start(event, PERF_EF_RELOAD);
	}
}

static void count_access(const struct test_access *access, struct pt_regs *kernel_regs)
{
	struct core *core = this_cpu_ptr(&cores);

	for (int i = 0; i < MAX_COUNTERS; i++)
		if (core->events[i] && counts(core->events[i], access))
			advance(core->events[i], access,
				access->ip ? task_pt_regs(current) : kernel_regs);
}

static int on_nmi(unsigned int kind, struct pt_regs *regs)
{
	const struct test_access *access = this_cpu_read(cores.for_nmi);

	if (!access)
		return NMI_DONE;
	count_access(access, regs);
	this_cpu_write(cores.for_nmi, NULL);
	return NMI_HANDLED;
}

static ssize_t write_access(struct file *file, const char __user *buf, size_t size, loff_t *at)
{
	struct test_access access;

	if (size != sizeof(access) || copy_from_user(&access, buf, size))
		return -EINVAL;
	local_irq_disable();
	if (access.nmi || !access.ip) {
		this_cpu_write(cores.for_nmi, &access);
		apic->send_IPI_mask(cpumask_of(smp_processor_id()), NMI_VECTOR);
		while (this_cpu_read(cores.for_nmi))
			cpu_relax();
	} else {
		count_access(&access, NULL);
	}
	local_irq_enable();
	return size;
}

static const struct file_operations access_operations = {
	.owner = THIS_MODULE,
	.write = write_access,
};

int samples_init(void)
{
	int ret;

	if (!overflow_at || !callchain_at || counters > MAX_COUNTERS)
		return -EINVAL;
	ret = register_nmi_handler(NMI_LOCAL, on_nmi, 0, KBUILD_MODNAME);
	if (!ret)
		access_file =
			debugfs_create_file(ACCESS_FILE, 0200, NULL, NULL, &access_operations);
	return ret;
}

void samples_exit(void)
{
	debugfs_remove(access_file);
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
