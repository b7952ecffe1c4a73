// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/probe/prober.h"

#include <bpf/libbpf.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/probe/arming.h"
#include "util/clock.h"
#include "util/sysfile.h"

#define ENOUGH_HITS 96
#define LEARNING_NS (5 * NS_PER_SECOND)
#define FRESH_ADDRESS_NS (2 * NS_PER_SECOND)

/*
 * The shares stay below the promised 0.1% and 1% by what cannot be charged: lost cache lines.
 * Asking costs more where it is rare, since the other threads then wake to cold caches.
 */
static const struct probe_budget {
	double share, busy_share;
	uint64_t round_ns, memory_ns, asking_ns;
} budgets[] = {
	[EFFORT_SPARSE] = { 0.0008, 0.0004, 500 * NS_PER_MS, 20 * NS_PER_SECOND, 250000 },
	[EFFORT_STEADY] = { 0.0008, 0.0008, 250 * NS_PER_MS, 10 * NS_PER_SECOND, 250000 },
	[EFFORT_BRIEF] = { 0.0075, 0.0075, 40 * NS_PER_MS, 2 * NS_PER_SECOND, 80000 },
};

struct prober {
	struct arming arming;
	pthread_t thread;
	bool running;
	int stop_fd, asks_fd;
};

static void find_isolated_cpus(struct cpu_set *isolated)
{
	static const char *const paths[] = {
		"/sys/devices/system/cpu/isolated",
		"/sys/devices/system/cpu/nohz_full",
		"/sys/fs/cgroup/cpuset.cpus.isolated",
	};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		struct cpu_set set;
		char text[4096];

		if (sysfile_read(text, sizeof(text), "%s", paths[i]) || parse_cpu_set(text, &set))
			continue;
		for (size_t word = 0; word < ARRAY_SIZE(set.words); word++)
			isolated->words[word] |= set.words[word];
	}
}

int prober_new(const struct kernel_types *types, struct prober **out, struct error *err)
{
	struct prober *prober = calloc(1, sizeof(*prober));
	struct arming *arming;
	int ret;

	if (!prober)
		return fail_memory(err);
	arming = &prober->arming;
	pthread_mutex_init(&arming->lock, NULL);
	prober->stop_fd = eventfd(0, EFD_CLOEXEC);
	prober->asks_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (prober->stop_fd < 0 || prober->asks_fd < 0)
		ret = fail(err, -errno, "eventfd: %s", strerror(errno));
	else
		ret = bursts_new(types, &arming->bursts, err) ?:
			      calibrate(arming->bursts, &arming->calibration, err);
	if (ret)
		prober_free(prober);
	else
		*out = prober;
	return ret;
}

void prober_free(struct prober *prober)
{
	if (!prober)
		return;
	prober_stop(prober);
	bursts_free(prober->arming.bursts);
	hotspots_clear(&prober->arming.hotspots);
	if (prober->stop_fd >= 0)
		close(prober->stop_fd);
	if (prober->asks_fd >= 0)
		close(prober->asks_fd);
	free(prober);
}

const struct calibration *prober_calibration(const struct prober *prober)
{
	return &prober->arming.calibration;
}

static void *arm_until_stopped(void *arg)
{
	struct prober *prober = arg;
	struct pollfd stop = { prober->stop_fd, POLLIN };

	while (!stop.revents) {
		bool asks;
		uint64_t wake = arming_work(&prober->arming, &asks), now = now_ns();
		struct timespec left = timespec_of(wake > now ? wake - now : 0);

		if (asks)
			eventfd_write(prober->asks_fd, 1);
		ppoll(&stop, 1, &left, NULL);
	}
	arming_finish(&prober->arming);
	return NULL;
}

int prober_start(struct prober *prober, struct candidate *candidates,
		 const struct physical_memory *physical, enum probe_effort effort)
{
	const struct probe_budget *budget = &budgets[effort];
	struct arming *arming = &prober->arming;
	int ret;

	bursts_describe_pages(arming->bursts, physical);
	arming->offered = candidates;
	arming->offering_cpus = MIN(MAX(libbpf_num_possible_cpus(), 1), CANDIDATE_CPUS);
	arming->share = budget->share;
	arming->busy_share = budget->busy_share;
	arming->throttle = 1;
	arming->round_ns = budget->round_ns;
	arming->asking_ns = budget->asking_ns;
	arming->hotspots.memory_ns = budget->memory_ns;
	find_isolated_cpus(&arming->isolated);
	arming_find_cpus(arming);
	ret = -pthread_create(&prober->thread, NULL, arm_until_stopped, prober);
	prober->running = !ret;
	return ret;
}

void prober_stop(struct prober *prober)
{
	if (!prober || !prober->running)
		return;
	eventfd_write(prober->stop_fd, 1);
	pthread_join(prober->thread, NULL);
	prober->running = false;
}

void prober_throttle(struct prober *prober, double factor)
{
	if (prober)
		prober->arming.throttle = factor;
}

uint64_t prober_cpu_ns(const struct prober *prober)
{
	return prober ? prober->arming.used_ns : 0;
}

int prober_fd(const struct prober *prober)
{
	return prober ? prober->asks_fd : -1;
}

bool prober_plan(struct prober *prober, struct resolver *resolver)
{
	struct arming *arming = &prober->arming;
	eventfd_t asks;
	bool waits = false;

	eventfd_read(prober->asks_fd, &asks);
	pthread_mutex_lock(&arming->lock);
	/* The other thread only appends, so it can go on while the resolver works. */
	for (size_t i = arming->wanted_count; i--;) {
		struct code_address at = arming->wanted[i];
		struct sample sample = {
			.time = now_ns(), .pid = (int32_t)at.pid, .tid = -1, .ip = at.address
		};
		struct probe probe;
		struct hotspot *hotspot;
		int ret;

		pthread_mutex_unlock(&arming->lock);
		ret = resolver_probe(resolver, &sample, &probe);
		pthread_mutex_lock(&arming->lock);
		waits |= ret == -EAGAIN;
		if (ret == -EAGAIN)
			continue;
		arming->wanted[i] = arming->wanted[--arming->wanted_count];
		hotspot = hotspots_find(&arming->hotspots, sample.pid, sample.ip);
		if (hotspot && ret)
			hotspot->state = HOTSPOT_SEEN;
		else if (hotspot)
			hotspots_plan(&arming->hotspots, hotspot, &probe, sample.time);
	}
	pthread_mutex_unlock(&arming->lock);
	return waits;
}

/* Takes the lock, whatever it returns. */
static struct hotspot *lock_hotspot(struct prober *prober, const struct sample *sample)
{
	struct hotspot *hotspot;

	pthread_mutex_lock(&prober->arming.lock);
	hotspot = hotspots_find(&prober->arming.hotspots, sample->pid, sample->ip);
	return hotspot && hotspot->image == sample->image ? hotspot : NULL;
}

bool prober_is_learning(struct prober *prober, const struct sample *sample)
{
	const struct hotspot *hotspot = lock_hotspot(prober, sample);
	const struct target *target = hotspots_target_of(&prober->arming.hotspots, hotspot);
	bool learning =
		hotspot && prober->running && hotspot->samples.time + LEARNING_NS > now_ns();

	if (learning && hotspot->state == HOTSPOT_PLANNED)
		learning = target &&
			   (target->hits < ENOUGH_HITS || target->probed.level[SERVED_OTHER] > 0 ||
			    !target->probed.footprint);
	pthread_mutex_unlock(&prober->arming.lock);
	return learning;
}

bool prober_describe(struct prober *prober, const struct sample *sample, struct probed *probed)
{
	const struct hotspot *hotspot = lock_hotspot(prober, sample);
	struct target *target = hotspots_target_of(&prober->arming.hotspots, hotspot);
	bool known = target && target->hits;

	if (known) {
		double part = MIN((double)sample->samples / MAX(target->unreported_samples, 1), 1);

		*probed = target->probed;
		probed->probes = ceil(target->unreported_hits * part);
		target->unreported_hits -= probed->probes;
		target->unreported_samples *= 1 - part;
		if ((sample->flags & SAMPLE_ADDRESS) && (hotspot->flags & PROBE_BLAMED))
			observations_judge_line(&target->observations, sample->address, probed);
	}
	/* A wait shows right behind its access. Time spent further on is spent computing. */
	if (known && !(hotspot->flags & PROBE_NEAR)) {
		probed->level[SERVED_NONE] = probed->level[SERVED_RAM] + probed->level[SERVED_PEER];
		probed->level[SERVED_RAM] = probed->level[SERVED_PEER] = 0;
	}
	pthread_mutex_unlock(&prober->arming.lock);
	return known;
}

size_t prober_addresses(struct prober *prober, const struct sample *sample,
			struct seen_address *addresses, size_t room)
{
	const struct hotspot *hotspot = lock_hotspot(prober, sample);
	struct target *target = hotspots_target_of(&prober->arming.hotspots, hotspot);
	uint64_t now = now_ns();
	size_t count = 0;

	for (int i = 0;
	     target && (hotspot->flags & PROBE_BLAMED) && i < KEPT_ADDRESSES && count < room; i++) {
		const struct seen_address *seen =
			&target->observations.kept[target->next_address++ % KEPT_ADDRESSES];

		if (seen->time && seen->time + FRESH_ADDRESS_NS > now &&
		    (sample->tid < 0 || sample->tid == seen->tid))
			addresses[count++] = *seen;
	}
	pthread_mutex_unlock(&prober->arming.lock);
	return count;
}

bool prober_is_fence(struct prober *prober, const struct sample *sample)
{
	const struct hotspot *hotspot = lock_hotspot(prober, sample);
	bool fence = hotspot && (hotspot->flags & PROBE_FENCED);

	pthread_mutex_unlock(&prober->arming.lock);
	return fence;
}

size_t prober_callers(struct prober *prober, const struct sample *sample, uint64_t *ips,
		      size_t room)
{
	const struct hotspot *hotspot = lock_hotspot(prober, sample);
	size_t count = 0;
	bool any = false;

	for (int i = 0; hotspot && i < HOTSPOT_CALLERS && hotspot->callers[i] && count < room;
	     i++) {
		const struct hotspot *call =
			hotspots_find(&prober->arming.hotspots, sample->pid, hotspot->callers[i]);
		bool loads = call && call->image == hotspot->image && (call->flags & PROBE_CALL);

		ips[count++] = loads ? hotspot->callers[i] : sample->ip;
		any |= loads;
	}
	pthread_mutex_unlock(&prober->arming.lock);
	return any ? count : 0;
}
