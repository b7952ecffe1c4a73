// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The hardware source: Intel PEBS, AMD IBS and Arm SPE. Sysfs decides everything. */
#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "collect/bpf/plan.h"
#include "collect/bpf/pmu_sysfs.h"

#define AUX_EVENT "mem-loads-aux"
#define LOWEST_LDLAT 3 /* the load-latency facility is undefined below it */
#define EXACT_IP 2     /* 3 needs counter 0, which Golden Cove denies to mem-loads */

struct hardware_event {
	const char *name;
	enum stream_kind kind;
	uint64_t busy_rate;
	uint64_t min_period, max_period, period_step;
};

static const struct hardware_event pebs_events[] = {
	{ "mem-loads", STREAM_LOADS, 2000000, 1, INT32_MAX, 1 },
	{ "mem-stores", STREAM_STORES, 500000000, 1, INT32_MAX, 1 },
};

/* The counter has 27 bits, of which the low four cannot be set. */
static const struct hardware_event ibs_event = {
	"ibs_op", STREAM_OPS, 2000000000, 144, (1 << 27) - 16, 16,
};

/* One event gives the stores too. Its period counts all operations, before the filters. */
static const struct hardware_event spe_event = {
	"mem-loads", STREAM_SPE, 20000000, 256, UINT32_MAX - 255, 256,
};

static uint64_t first_period(const struct plan_request *request, const struct hardware_event *event)
{
	uint64_t period = request->period;

	/* An odd number of steps is less likely to fall into step with a loop. */
	if (!period)
		period = (event->busy_rate / MAX(request->freq, 1) / event->period_step | 1) *
			 event->period_step;
	period = MIN(MAX(period, event->min_period), event->max_period);
	period -= period % event->period_step;
	if (request->period && period != request->period)
		notice("%s cannot have a period of %" PRIu64 "; using %" PRIu64, event->name,
		       request->period, period);
	return period;
}

/* Drivers fill only the fields that are asked for, even though no record is ever written. */
static uint64_t sample_type(unsigned int needs)
{
	uint64_t type = PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;

	if (needs & (NEED_ADDRESS | NEED_PAGE_SIZE))
		type |= PERF_SAMPLE_ADDR;
	if (needs & NEED_PAGE_SIZE)
		type |= PERF_SAMPLE_DATA_PAGE_SIZE;
	/* The sampled registers do not match the stack, so only the driver can unwind it. */
	if (needs & NEED_STACK)
		type |= PERF_SAMPLE_CALLCHAIN;
	return type;
}

static struct stream new_stream(const struct plan_request *request, const struct pmu *pmu,
				const struct hardware_event *event)
{
	struct stream stream = {
		.event = event->name,
		.kind = event->kind,
		.attr.size = sizeof(struct perf_event_attr),
		.attr.disabled = 1,
		.attr.sample_period = first_period(request, event),
		.attr.sample_type = sample_type(request->needs),
		/* Otherwise PEBS batches its records, and BPF sees at most one of each batch. */
		.attr.wakeup_events = 1,
		.has_cpus = pmu_has(pmu, ".", "cpus"),
		.busy_rate = event->busy_rate,
		.min_period = event->min_period,
		.max_period = event->max_period,
		.period_step = event->period_step,
	};

	snprintf(stream.pmu, sizeof(stream.pmu), "%s", pmu->name);
	return stream;
}

static int set_up_loads(const struct plan_request *request, const struct pmu *pmu,
			struct stream *stream, struct error *err)
{
	int ret = 0;

	if (pmu_has(pmu, "format", "ldlat"))
		ret = pmu_set_term(pmu, "ldlat", MAX(request->ldlat, LOWEST_LDLAT), &stream->attr,
				   err);
	if (ret == -ERANGE && err)
		return fail_usage(err, "--%s", err->text);
	if (ret || !pmu_has(pmu, "events", AUX_EVENT))
		return ret;
	/* Golden Cove reports a load's source only while this event counts beside it. */
	stream->has_leader = true;
	stream->leader = (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.disabled = 1,
		.exclude_user = stream->attr.exclude_user,
		.exclude_kernel = stream->attr.exclude_kernel,
		.exclude_guest = stream->attr.exclude_guest,
	};
	return pmu_encode(pmu, AUX_EVENT, &stream->leader, err);
}

static int add_pebs(const struct plan_request *request, const struct pmu *pmu, struct plan *plan,
		    struct error *err)
{
	uint64_t precise = EXACT_IP;
	int ret = 0;

	/* A hypervisor may list the events and still withhold PEBS. */
	if (!pmu_read_number(pmu, "caps/max_precise", &precise) && !precise)
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(pebs_events) && !ret; i++) {
		struct stream *stream;

		if (!pmu_has(pmu, "events", pebs_events[i].name))
			continue;
		if (plan->count == MAX_STREAMS)
			return fail(err, -E2BIG, "the PMUs have more than %d memory events",
				    MAX_STREAMS);
		stream = &plan->streams[plan->count++];
		*stream = new_stream(request, pmu, &pebs_events[i]);
		stream->attr.precise_ip = MIN(precise, EXACT_IP);
		stream->attr.exclude_user = request->exclude_user;
		stream->attr.exclude_kernel = request->exclude_kernel;
		/* Some kernels leave PEBS on in a KVM guest, where it writes to a host address. */
		stream->attr.exclude_guest = 1;
		ret = pmu_encode(pmu, stream->event, &stream->attr, err);
		if (!ret && stream->kind == STREAM_LOADS)
			ret = set_up_loads(request, pmu, stream, err);
	}
	return ret;
}

/*
 * IBS refuses every exclude bit, so BPF alone filters. Its ldlat and l3missonly stay off: they
 * drop all stores, and restart the count so that the period no longer scales anything.
 */
static int add_ibs(const struct plan_request *request, const struct pmu *pmu, struct plan *plan,
		   struct error *err)
{
	struct stream *stream = &plan->streams[plan->count++];
	int ret;

	*stream = new_stream(request, pmu, &ibs_event);
	ret = pmu_encode(pmu, NULL, &stream->attr, err);
	/* Count micro-ops rather than cycles, since the latency already weighs each sample. */
	if (!ret && pmu_has(pmu, "format", "cnt_ctl"))
		ret = pmu_set_term(pmu, "cnt_ctl", 1, &stream->attr, err);
	return ret;
}

static int add_spe(const struct plan_request *request, const struct pmu *pmu, struct plan *plan,
		   struct error *err)
{
	static const char *const switches[] = { "ts_enable", "jitter", "load_filter",
						"store_filter" };
	struct hardware_event event = spe_event;
	struct stream *stream = &plan->streams[plan->count];
	uint64_t least;
	int ret;

	if (request->needs & (NEED_STACK | NEED_PAGE_SIZE | NEED_DATA_NODE))
		return fail(err, -EOPNOTSUPP, "SPE records no %s",
			    request->needs & NEED_STACK ? "call stacks" :
							  "page sizes or data nodes");
	if (plan->count++ == MAX_STREAMS)
		return fail(err, -E2BIG, "the PMUs have more than %d memory events", MAX_STREAMS);
	if (!pmu_read_number(pmu, "caps/min_interval", &least))
		event.min_period = roundup(MAX(least, 1), event.period_step);
	*stream = new_stream(request, pmu, &event);
	stream->has_cpus = true;
	stream->attr.sample_type = stream->attr.wakeup_events = 0;
	stream->attr.exclude_user = request->exclude_user;
	stream->attr.exclude_kernel = request->exclude_kernel;
	ret = pmu_encode(pmu, NULL, &stream->attr, err);
	for (size_t i = 0; !ret && i < ARRAY_SIZE(switches); i++)
		ret = pmu_set_term(pmu, switches[i], 1, &stream->attr, err);
	ret = ret ?: pmu_set_term(pmu, "min_latency", request->ldlat, &stream->attr, err);
	return ret == -ERANGE && err ? fail_usage(err, "--ldlat: %s", err->text) : ret;
}

/* They are numbered from 0, one for each kind of core. */
static int add_all_spe(const struct plan_request *request, struct plan *plan, struct error *err)
{
	char name[MAX_PMU_NAME];
	const struct pmu pmu = { request->devices, name };
	int ret = 0;

	while (!ret) {
		snprintf(name, sizeof(name), SPE_PMU "_%zu", plan->count);
		if (!pmu_has(&pmu, ".", "type"))
			break;
		ret = add_spe(request, &pmu, plan, err);
	}
	return ret;
}

/* "cpu", or on hybrid parts one for each kind of core: cpu_core, cpu_atom, cpu_lowpower. */
static int is_core_pmu(const struct dirent *entry)
{
	return !strcmp(entry->d_name, "cpu") || !strncmp(entry->d_name, "cpu_", 4);
}

static int explain_absence(const char *devices, const char *core_name, struct error *err)
{
	const struct pmu arm = { devices, "armv8_pmuv3_0" }, core = { devices, core_name };
	uint64_t precise;

	if (pmu_has(&arm, ".", "type"))
		return fail(
			err, -ENODEV,
			"no memory PMU: the kernel lists no Arm SPE, which needs bare metal, the module arm_spe_pmu and kpti=off");
	if (!core_name)
		return fail(err, -ENODEV,
			    "no memory PMU: the kernel found no CPU counters, as is usual in a "
			    "virtual machine");
	if (!pmu_read_number(&core, "caps/max_precise", &precise) && !precise)
		return fail(err, -ENODEV,
			    "no memory PMU: the CPU has counters but neither PEBS (max_precise is "
			    "0) nor IBS, which a hypervisor or the firmware may hide");
	return fail(err, -ENODEV,
		    "no memory PMU: the kernel lists no mem-loads, mem-stores or ibs_op for this "
		    "CPU, which may be newer than the kernel");
}

int plan_pmu(const struct plan_request *request, struct plan *plan, struct error *err)
{
	const struct pmu ibs = { request->devices, ibs_event.name };
	struct plan found = { 0 };
	struct dirent **cores;
	int count, ret = 0;

	count = scandir(request->devices, &cores, is_core_pmu, alphasort);
	if (count < 0) {
		ret = -errno;
		return fail(err, ret, "cannot list the PMUs in %s: %s; is sysfs mounted?",
			    request->devices, strerror(-ret));
	}
	for (int i = 0; i < count && !ret; i++)
		ret = add_pebs(request, &(struct pmu){ request->devices, cores[i]->d_name }, &found,
			       err);
	if (!ret && !found.count && pmu_has(&ibs, ".", "type"))
		ret = add_ibs(request, &ibs, &found, err);
	if (!ret && !found.count)
		ret = add_all_spe(request, &found, err);
	if (!ret && !found.count)
		ret = explain_absence(request->devices, count ? cores[0]->d_name : NULL, err);
	if (!ret)
		*plan = found;
	for (int i = 0; i < count; i++)
		free(cores[i]);
	free(cores);
	return ret;
}
