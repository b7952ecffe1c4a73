// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What each imitated CPU shows in sysfs, and which attrs its driver refuses. */
#include <linux/device.h>
#include <linux/module.h>

#include "testpmu.h"

#define IBS_CNT_CTL BIT_ULL(19)
#define IBS_MAX_PERIOD (BIT_ULL(27) - 16)

static char *model = "skylake";
module_param(model, charp, 0444);

/* As on a KVM host with a mediated PMU. An older one takes the event, and may crash its guests. */
static bool guests = true;
module_param(guests, bool, 0);

static struct test_pmu pmus[] = {
	{ "skylake", "cpu", PERF_TYPE_RAW, 0x1cd, 0x82d0 },
	{ "sapphire", "cpu", PERF_TYPE_RAW, 0x1cd, 0x2cd, .aux = 0x8203 },
	{ "alderlake", "cpu_core", PERF_TYPE_RAW, 0x1cd, 0x2cd, .aux = 0x8203, .cpus = 0x3 },
	{ "alderlake", "cpu_atom", -1, 0x5d0, 0x6d0, .stores_say_load = true, .cpus = ~0x3UL },
	{ "pcores", "cpu_core", PERF_TYPE_RAW, 0x1cd, 0x2cd, .cpus = 0x3 }, /* and no cpu_atom */
	{ "kvm", "cpu", PERF_TYPE_RAW, 0x1cd, 0x82d0, .no_ldlat = true },
	{ "zen", "ibs_op", -1, .ibs = true },
};

/* Returns 0 for a file that this PMU lacks. */
static ssize_t describe(const struct test_pmu *pmu, const char *file, char *buf)
{
	unsigned long online = pmu->cpus & cpumask_bits(cpu_online_mask)[0];
	u64 config = 0;

	if (pmu->ibs)
		return strcmp(file, "cnt_ctl") ? 0 : sprintf(buf, "config:19\n");
	if (!strcmp(file, "cpus") && pmu->cpus)
		return sprintf(buf, "%*pbl\n", BITS_PER_LONG, &online);
	if (!strcmp(file, "max_precise"))
		return sprintf(buf, "3\n");
	if (!strcmp(file, "event"))
		return sprintf(buf, "config:0-7\n");
	if (!strcmp(file, "umask"))
		return sprintf(buf, "config:8-15\n");
	if (!strcmp(file, "ldlat"))
		return sprintf(buf, "config1:0-15\n");
	if (!strcmp(file, "mem-loads"))
		config = pmu->loads;
	else if (!strcmp(file, "mem-stores"))
		config = pmu->stores;
	else if (!strcmp(file, "mem-loads-aux"))
		config = pmu->aux;
	if (!config)
		return 0;
	return sprintf(buf, "event=%#llx,umask=%#llx%s\n", config & 0xff, config >> 8,
		       config == pmu->loads ? ",ldlat=3" : "");
}

static struct test_pmu *device_pmu(struct device *device)
{
	return container_of(dev_get_drvdata(device), struct test_pmu, pmu);
}

static ssize_t show(struct device *device, struct device_attribute *attr, char *buf)
{
	return describe(device_pmu(device), attr->attr.name, buf);
}

static umode_t is_visible(struct kobject *kobject, struct attribute *attr, int index)
{
	char text[64];

	return describe(device_pmu(kobj_to_dev(kobject)), attr->name, text) ? attr->mode : 0;
}

#define FILE(file) (&(struct device_attribute){ { .name = file, .mode = 0444 }, show }.attr)
#define FOLDER(folder, ...)                                   \
	(&(struct attribute_group){ .name = folder,           \
				    .is_visible = is_visible, \
				    .attrs = (struct attribute *[]){ __VA_ARGS__, NULL } })

static const struct attribute_group *folders[] = {
	FOLDER(NULL, FILE("cpus")),
	FOLDER("caps", FILE("max_precise")),
	FOLDER("format", FILE("event"), FILE("umask"), FILE("ldlat"), FILE("cnt_ctl")),
	FOLDER("events", FILE("mem-loads"), FILE("mem-stores"), FILE("mem-loads-aux")),
	NULL,
};

/* The rules of the strictest kernel, whichever kernel this runs on. */
static int check_period(struct perf_event *event, u64 period)
{
	return test_pmu_of(event)->ibs && (period < 144 || period > IBS_MAX_PERIOD || period % 16) ?
		       -EINVAL :
		       0;
}

/* The core refuses every exclude bit, exclude_guest too, on behalf of PERF_PMU_CAP_NO_EXCLUDE. */
static int check_ibs(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	/* Counting cycles and filtering are legal, but then periods no longer count operations. */
	if (attr->config != IBS_CNT_CTL || attr->config1 || attr->config2 || attr->precise_ip ||
	    attr->freq)
		return -EINVAL;
	return check_period(event, attr->sample_period);
}

static int check_loads(const struct test_pmu *pmu, struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr, *leader = &event->group_leader->attr;

	if (pmu->no_ldlat)
		return -ENXIO;
	/* The threshold has 16 bits, and what the hardware does below 3 is undefined. */
	if (attr->config1 < 3 || attr->config1 > 0xffff)
		return -EINVAL;
	if (!pmu->aux)
		return 0;
	if (attr->precise_ip == 3)
		return -EINVAL;
	/* The leader is of use only if it counts wherever the loads do. */
	if ((attr->sample_type & PERF_SAMPLE_DATA_SRC) &&
	    (leader->config != pmu->aux || leader->exclude_user > attr->exclude_user ||
	     leader->exclude_kernel > attr->exclude_kernel))
		return -ENODATA;
	return 0;
}

static int check_pebs(const struct test_pmu *pmu, struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (pmu->cpus && !(pmu->cpus & BIT(event->cpu)))
		return -ENOENT;
	if (!attr->config ||
	    (attr->config != pmu->loads && attr->config != pmu->stores && attr->config != pmu->aux))
		return -EINVAL;
	if (guests && !attr->exclude_guest)
		return -EBUSY;
	return attr->config == pmu->loads ? check_loads(pmu, event) : 0;
}

static int event_init(struct perf_event *event)
{
	const struct test_pmu *pmu = test_pmu_of(event);

	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (event->cpu < 0)
		return -EINVAL;
	return pmu->ibs ? check_ibs(event) : check_pebs(pmu, event);
}

static void unregister_pmus(struct test_pmu *end)
{
	for (struct test_pmu *pmu = pmus; pmu < end; pmu++)
		if (!strcmp(pmu->model, model))
			perf_pmu_unregister(&pmu->pmu);
}

static int __init testpmu_init(void)
{
	struct test_pmu *pmu;
	int ret = 0;

	for (pmu = pmus; pmu < pmus + ARRAY_SIZE(pmus); pmu++) {
		if (strcmp(pmu->model, model))
			continue;
		pmu->pmu = (struct pmu){
			.module = THIS_MODULE,
			/* Linux 6.1 lets only one PMU per boot have per-task events. */
			.task_ctx_nr = perf_invalid_context,
			.capabilities = pmu->ibs ? PERF_PMU_CAP_NO_EXCLUDE : 0,
			.attr_groups = folders,
			.event_init = event_init,
			.check_period = check_period,
			.add = counter_add,
			.del = counter_del,
			.start = counter_start,
			.stop = counter_stop,
			.read = counter_read,
		};
		ret = perf_pmu_register(&pmu->pmu, pmu->name, pmu->type);
		if (ret)
			break;
	}
	if (!ret)
		ret = samples_init();
	if (ret)
		unregister_pmus(pmu);
	return ret;
}

static void __exit testpmu_exit(void)
{
	samples_exit();
	unregister_pmus(pmus + ARRAY_SIZE(pmus));
}

module_init(testpmu_init);
module_exit(testpmu_exit);
MODULE_DESCRIPTION("A memory-sampling PMU for memlens's test guests");
MODULE_LICENSE("Dual BSD/GPL");
