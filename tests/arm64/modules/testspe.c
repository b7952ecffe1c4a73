// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * A PMU that passes for Arm SPE. It fills a real AUX buffer through the kernel's own functions, and
 * refuses, pads, wakes and stops where the real driver does.
 */
#include <asm/arch_timer.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "testspe.h"

#define TS_ENABLE BIT_ULL(0)
#define LOAD_FILTER BIT_ULL(33)
#define STORE_FILTER BIT_ULL(34)
#define MIN_INTERVAL 1024
#define LARGEST_RECORD 64
#define CUT_RECORD 20

static bool context = true;
module_param(context, bool, 0444);
MODULE_PARM_DESC(context, "as CONFIG_PID_IN_CONTEXTIDR");

/* Whole records, for tests to compare with what was read. */
static DEFINE_SPINLOCK(written_lock);
static unsigned long written;
module_param(written, ulong, 0644);

struct buffer {
	u8 *bytes;
	u64 size;
};

struct core {
	struct perf_event *event;
	struct perf_output_handle handle;
	struct buffer *buffer; /* NULL while nothing can be written */
	u64 used, room;	       /* from the handle's head on */
	u64 since_sample;
};

static DEFINE_PER_CPU(struct core, cores);

static void pad(struct core *core, struct buffer *buffer, u64 size)
{
	memset(buffer->bytes + core->handle.head % buffer->size, 0, size);
	perf_aux_output_skip(&core->handle, size);
}

/* The hardware stops at a page's edge: before the tail, after the watermark, or at the end. */
static u64 room_at_head(const struct perf_output_handle *handle, u64 size)
{
	u64 limit = min_t(u64, round_down(handle->head + handle->size, PAGE_SIZE),
			  round_down(handle->head, size) + size);

	limit = min_t(u64, limit, round_up(handle->wakeup, PAGE_SIZE));
	return limit > handle->head ? limit - handle->head : 0;
}

static void begin(struct core *core)
{
	struct buffer *buffer = perf_aux_output_begin(&core->handle, core->event);

	if (!buffer)
		return;
	core->used = 0;
	core->room = room_at_head(&core->handle, buffer->size);
	if (core->room && core->room < LARGEST_RECORD) {
		pad(core, buffer, core->room);
		core->room = room_at_head(&core->handle, buffer->size);
	}
	if (core->room) {
		core->buffer = buffer;
		return;
	}
	pad(core, buffer, core->handle.size);
	perf_aux_output_flag(&core->handle, PERF_AUX_FLAG_TRUNCATED);
	perf_aux_output_end(&core->handle, 0);
}

static void end(struct core *core)
{
	if (core->buffer)
		perf_aux_output_end(&core->handle, core->used);
	core->buffer = NULL;
}

static u8 *put(u8 *at, u8 header, u64 payload)
{
	size_t size = 1 << (header >> 4 & 3);

	*at = header;
	memcpy(at + 1, &payload, size);
	return at + 1 + size;
}

static void write_record(struct core *core, const struct test_operations *operations)
{
	u8 *start = core->buffer->bytes + core->handle.head % core->buffer->size + core->used;
	u8 *at = put(start, 0xb0, operations->ip | BIT_ULL(63));

	if (context)
		at = put(at, 0x65, current->pid);
	at = put(at, 0x49, operations->store);
	at = put(at, 0x62, operations->events);
	at = put(at, 0x98, operations->latency);
	at = put(at, 0xb2, operations->address);
	at = put(at, 0x53, operations->source);
	if (core->event->attr.config & TS_ENABLE)
		at = put(at, 0x71, arch_timer_read_counter());
	else
		*at++ = 0x01;
	if (operations->collide)
		perf_aux_output_flag(&core->handle, PERF_AUX_FLAG_COLLISION);
	if (operations->cut) {
		core->used += CUT_RECORD;
		perf_aux_output_flag(&core->handle,
				     PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL);
		end(core);
		return;
	}
	core->used += at - start;
	spin_lock(&written_lock);
	written += !!operations->ip;
	spin_unlock(&written_lock);
	if (core->room - core->used < LARGEST_RECORD) {
		end(core);
		begin(core);
	}
}

static bool passes_filters(const struct perf_event_attr *attr,
			   const struct test_operations *operations)
{
	u64 kinds = attr->config & (LOAD_FILTER | STORE_FILTER);

	return !attr->exclude_user && operations->latency >= attr->config2 &&
	       (!kinds || (kinds & (operations->store ? STORE_FILTER : LOAD_FILTER)));
}

static bool is_short_of_room(const struct core *core)
{
	return !core->buffer || core->handle.size - core->used < core->buffer->size / 4;
}

static int run(struct core *core, const struct test_operations *operations)
{
	u64 period;

	/* Only a new handle sees how far the reader has come. */
	if (operations->patient && core->buffer && is_short_of_room(core)) {
		end(core);
		begin(core);
	}
	if (operations->patient && is_short_of_room(core))
		return -EAGAIN;
	if (!core->event)
		return 0;
	period = max_t(u64, round_down(core->event->hw.sample_period, 256), MIN_INTERVAL);
	for (core->since_sample += operations->count; core->since_sample >= period;
	     core->since_sample -= period)
		if (core->buffer && passes_filters(&core->event->attr, operations))
			write_record(core, operations);
	return 0;
}

static ssize_t on_write(struct file *file, const char __user *from, size_t size, loff_t *position)
{
	struct test_operations operations;
	int ret;

	if (size != sizeof(operations) || copy_from_user(&operations, from, size))
		return -EINVAL;
	local_irq_disable();
	ret = run(this_cpu_ptr(&cores), &operations);
	local_irq_enable();
	return ret ?: size;
}

static int init_event(struct perf_event *event)
{
	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (event->attr.exclude_idle)
		return -EOPNOTSUPP;
	return event->attr.freq ? -EINVAL : 0;
}

static void start_event(struct perf_event *event, int flags)
{
	struct core *core = this_cpu_ptr(&cores);

	core->event = event;
	begin(core);
	/* A CPU always runs something, which only an event without filters would see. */
	if (core->buffer && !event->attr.config)
		write_record(core, &(struct test_operations){ 0 });
}

static void stop_event(struct perf_event *event, int flags)
{
	struct core *core = this_cpu_ptr(&cores);

	end(core);
	core->event = NULL;
}

static int add_event(struct perf_event *event, int flags)
{
	if (flags & PERF_EF_START)
		start_event(event, flags);
	return 0;
}

static void read_event(struct perf_event *event)
{
}

static void *setup_aux(struct perf_event *event, void **pages, int count, bool snapshot)
{
	struct page **list = kcalloc(count, sizeof(*list), GFP_KERNEL);
	struct buffer *buffer = kzalloc(sizeof(*buffer), GFP_KERNEL);

	if (list && buffer && count >= 2 && !snapshot) {
		for (int i = 0; i < count; i++)
			list[i] = virt_to_page(pages[i]);
		*buffer = (struct buffer){ vmap(list, count, VM_MAP, PAGE_KERNEL),
					   count * PAGE_SIZE };
	}
	kfree(list);
	if (buffer && buffer->bytes)
		return buffer;
	kfree(buffer);
	return NULL;
}

static void free_aux(void *buffer)
{
	vunmap(((struct buffer *)buffer)->bytes);
	kfree(buffer);
}

static ssize_t show_text(struct device *device, struct device_attribute *attribute, char *page)
{
	return sysfs_emit(page, "%s\n",
			  (char *)container_of(attribute, struct dev_ext_attribute, attr)->var);
}

#define FILES(...) ((struct attribute *[]){ __VA_ARGS__, NULL })

static struct dev_ext_attribute texts[] = {
	{ { { "cpumask", 0444 }, show_text }, "0-1" },
	{ { { "min_interval", 0444 }, show_text }, __stringify(MIN_INTERVAL) },
	{ { { "ts_enable", 0444 }, show_text }, "config:0" },
	{ { { "jitter", 0444 }, show_text }, "config:16" },
	{ { { "load_filter", 0444 }, show_text }, "config:33" },
	{ { { "store_filter", 0444 }, show_text }, "config:34" },
	{ { { "min_latency", 0444 }, show_text }, "config2:0-11" },
};

#define TEXT(index) (&texts[index].attr.attr)

static const struct attribute_group top = { .attrs = FILES(TEXT(0)) };
static const struct attribute_group caps = { "caps", .attrs = FILES(TEXT(1)) };
static const struct attribute_group format = { "format", .attrs = FILES(TEXT(2), TEXT(3), TEXT(4),
									TEXT(5), TEXT(6)) };
static const struct attribute_group *groups[] = { &top, &caps, &format, NULL };

static struct pmu pmu = {
	.module = THIS_MODULE,
	.capabilities = PERF_PMU_CAP_EXCLUSIVE | PERF_PMU_CAP_ITRACE,
	.attr_groups = groups,
	.task_ctx_nr = perf_sw_context,
	.event_init = init_event,
	.add = add_event,
	.del = stop_event,
	.start = start_event,
	.stop = stop_event,
	.read = read_event,
	.setup_aux = setup_aux,
	.free_aux = free_aux,
};

static const struct file_operations file_operations = { .owner = THIS_MODULE, .write = on_write };
static struct miscdevice device = { MISC_DYNAMIC_MINOR, "testspe", &file_operations };

static int __init load(void)
{
	int ret = perf_pmu_register(&pmu, "arm_spe_0", -1);

	if (!ret && (ret = misc_register(&device)))
		perf_pmu_unregister(&pmu);
	return ret;
}

static void __exit unload(void)
{
	misc_deregister(&device);
	perf_pmu_unregister(&pmu);
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("Imitates Arm SPE for tests");
MODULE_LICENSE("Dual BSD/GPL");
