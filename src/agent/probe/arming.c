// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "agent/probe/arming.h"

#include <stdlib.h>

#include "util/clock.h"

/* Three hits show a step twice. A stream has little more to tell, whereas other accesses do. */
#define REGULAR_HITS 4
#define FEWEST_HITS 6
#define MOST_HITS 16
#define HITS_NS 100000
#define LONGEST_WATCH_NS 1500
/* An open breakpoint costs about a hit at each context switch, so it must not wait for many. */
#define AWAITED_SWITCHES 8
#define SHORTEST_WAIT_NS (NS_PER_MS / 2)
#define LONGEST_WAIT_NS (50 * NS_PER_MS)
#define PLAN_NS 30000 /* what the symbolizer takes for one, roughly */
#define SAVED_ROUNDS 16
#define IDLE_ROUNDS 2
/* Waking up can take 75 us, which is all that half a busy CPU earns in a round. */
#define ROUND_WORTH_NS 400000
#define LONGEST_ROUNDS 6
#define HURRY 4
#define READY_FAVOUR 8
#define LONG_SLICE_US 300
#define RETRY_PERIODS 3
#define STALL_NS 1e6

struct choice {
	struct target *target;
	struct open_burst burst;
	double score;
	bool ready;
};

static int by_thread_and_time(const void *a, const void *b)
{
	const struct candidate *left = a, *right = b;

	return COMPARE(left->tid, right->tid) ?: COMPARE(left->time, right->time);
}

/* Returns the time that one CPU's samples stand for. A torn one names a place that never runs. */
static double take_from_cpu(struct arming *arming, struct candidate *offers)
{
	double busy_ns = 0;

	for (struct candidate *offer = offers; offer < offers + CANDIDATES_PER_CPU; offer++) {
		if (!__atomic_load_n(&offer->time, __ATOMIC_ACQUIRE))
			continue;
		if (offer->tid > 0 && !cpu_set_has(&arming->isolated, offer->cpu)) {
			arming->fresh[arming->fresh_count++] = *offer;
			busy_ns += (double)offer->period * offer->samples;
		}
		offer->time = 0;
	}
	return busy_ns;
}

static double take_candidates(struct arming *arming, uint64_t now)
{
	double busy_ns = 0;

	arming->fresh_count = 0;
	for (size_t cpu = 0; cpu < arming->offering_cpus; cpu++)
		busy_ns += take_from_cpu(arming, arming->offered + cpu * CANDIDATES_PER_CPU);
	arming->last_round = now;
	qsort(arming->fresh, arming->fresh_count, sizeof(*arming->fresh), by_thread_and_time);
	return busy_ns;
}

/* Most addresses of a large program are sampled once, and are not worth decoding. */
static bool count_samples(struct arming *arming, uint64_t now)
{
	size_t before = arming->wanted_count;

	for (size_t i = 0; i < arming->fresh_count; i++) {
		struct hotspot *hotspot =
			arming->fresh[i].ip ?
				hotspots_count(&arming->hotspots, &arming->fresh[i], now) :
				NULL;

		if (hotspot && hotspot->state == HOTSPOT_SEEN && hotspot->samples.value > 1.25 &&
		    arming->wanted_count < MAX_WANTED && arming->credit_ns > 0 &&
		    !arming->bursts_turn) {
			hotspot->state = HOTSPOT_WANTED;
			arming->wanted[arming->wanted_count++] = hotspot->at;
			arming->credit_ns -= PLAN_NS;
		}
	}
	if (arming->wanted_count == before)
		return false;
	arming->credit_ns -= (double)arming->asking_ns;
	return true;
}

/* A thread that runs for moments at a time is always cold, and that is how it should be seen. */
static bool runs_long(const struct candidate *sample)
{
	return sample->slice_us >= LONG_SLICE_US;
}

static void finish_burst(struct arming *arming, unsigned int slot, uint64_t now)
{
	const struct burst_result *result = burst_end(arming->bursts, slot);
	struct open_burst *burst = &arming->open_bursts[slot];
	double switches = burst->switch_rate * (double)(now - burst->start);
	const struct ended_burst ended = { result, now, burst->thread.tid,
					   runs_long(&burst->thread) &&
						   result->switches != burst->thread.switches };
	struct target *target;

	if (result->hits >= burst->hits)
		switches = MIN(switches, result->switches - burst->thread.switches);
	arming->credit_ns +=
		((double)burst->hits - result->hits - switches) * arming->calibration.hit_ns;
	burst->hits = 0;
	pthread_mutex_lock(&arming->lock);
	target = hotspots_find_target(&arming->hotspots, burst->target);
	if (target && result->stale) {
		hotspots_drop_target(&arming->hotspots, target);
	} else if (target && result->hits && target->image == burst->thread.image) {
		target->hits += result->hits;
		target->unreported_hits += result->hits;
		observations_add(&target->observations, &target->probe, ended,
				 arming->hotspots.memory_ns);
		observations_judge(&target->observations, &target->probe,
				   arming->calibration.sees_own, &target->probed);
	}
	pthread_mutex_unlock(&arming->lock);
}

static bool has_burst(const struct arming *arming, int32_t tid)
{
	for (unsigned int slot = 0; slot < MAX_BURSTS; slot++)
		if (arming->open_bursts[slot].hits && arming->open_bursts[slot].thread.tid == tid)
			return true;
	return false;
}

/*
 * A burst for a thread that is waiting would begin with cold caches. So the thread must have been
 * sampled just now, and not on the CPU that we have taken, unless we have no other.
 */
static bool is_ready(const struct arming *arming, const struct candidate *last, uint64_t now)
{
	return !runs_long(last) || CPU_COUNT(&arming->allowed) < 2 ||
	       (now < last->time + last->period * 5ULL / 4 && (int)last->cpu != sched_getcpu());
}

/* Among the samples of one thread, from @first to @last. Hot and little known is best. */
static void choose_in_thread(const struct arming *arming, const struct candidate *first,
			     const struct candidate *last, uint64_t now, struct choice *best)
{
	const struct hotspots *hotspots = &arming->hotspots;
	bool ready = is_ready(arming, last, now);
	double rate = (last->switches - first->switches) / (double)(last->time - first->time + 1);

	for (const struct candidate *sample = first; sample <= last; sample++) {
		struct target *target = hotspots_target_of(
			hotspots, hotspots_find(hotspots, sample->pid, sample->ip));
		double effort, score;

		if (!target || target->image != last->image)
			continue;
		effort = 0.5 + decayed_at(hotspots, &target->bursts, now);
		score = decayed_at(hotspots, &target->samples, now) / (effort * effort);
		/* For a far better choice it is worth waiting. */
		score /= ready ? 1 : READY_FAVOUR;
		if (score > best->score)
			*best = (struct choice){
				target, { target->at, *last, rate, now }, score, ready
			};
	}
}

static struct choice choose(const struct arming *arming, uint64_t now)
{
	const struct candidate *first = arming->fresh, *end = first + arming->fresh_count;
	struct choice best = { 0 };

	for (const struct candidate *last = first; last < end; last++) {
		if (last + 1 < end && last[1].tid == first->tid)
			continue;
		if (!has_burst(arming, first->tid))
			choose_in_thread(arming, first, last, now, &best);
		first = last + 1;
	}
	return best;
}

static void prepare(struct arming *arming, struct choice *choice, struct burst_request *request)
{
	const struct calibration *calibration = &arming->calibration;
	struct open_burst *burst = &choice->burst;
	struct target *target = choice->target;
	double wait = AWAITED_SWITCHES / MAX(burst->switch_rate, 1e-9);

	burst->hits = observations_is_regular(&target->observations) ?
			      REGULAR_HITS :
			      MIN(MAX(HITS_NS / calibration->hit_ns, FEWEST_HITS), MOST_HITS);
	burst->deadline =
		burst->start + MIN(MAX((uint64_t)wait, SHORTEST_WAIT_NS), LONGEST_WAIT_NS);
	*request = (struct burst_request){
		.probe = target->probe,
		.slow_ns = calibration->slow_ns,
		.watch_ns = MIN(calibration->hit_ns / 8, LONGEST_WATCH_NS),
	};
	observations_take_earlier(&target->observations, burst->start, request->earlier,
				  MIN(burst->hits, BURST_ADDRESSES));
	decayed_add(&arming->hotspots, &target->bursts, burst->start, 1);
}

static void remove_isolated(const struct arming *arming, cpu_set_t *cpus)
{
	for (unsigned int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (cpu_set_has(&arming->isolated, cpu))
			CPU_CLR(cpu, cpus);
}

/* Its sample may be a second old, and threads turn real-time or pin themselves after start-up. */
static bool may_interrupt(const struct arming *arming, int32_t tid)
{
	int policy = sched_getscheduler(tid) & ~SCHED_RESET_ON_FORK;
	cpu_set_t cpus;

	if (policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE)
		return false;
	if (sched_getaffinity(tid, sizeof(cpus), &cpus))
		return true;
	remove_isolated(arming, &cpus);
	return CPU_COUNT(&cpus);
}

/* Wakes elsewhere from now on, so that the next burst finds its thread running. */
static void leave_cpu(const struct arming *arming, unsigned int cpu)
{
	cpu_set_t others = arming->allowed;

	CPU_CLR(cpu, &others);
	if (CPU_COUNT(&others))
		sched_setaffinity(0, sizeof(others), &others);
}

/* False if there is nothing to start. */
static bool start_burst(struct arming *arming, unsigned int slot, uint64_t now)
{
	struct burst_request request;
	struct choice choice;

	pthread_mutex_lock(&arming->lock);
	choice = choose(arming, now);
	if (choice.ready)
		prepare(arming, &choice, &request);
	pthread_mutex_unlock(&arming->lock);
	arming->bursts_turn &= choice.target && !choice.ready;
	if (!choice.target)
		return false;
	if ((int)choice.burst.thread.cpu == sched_getcpu())
		leave_cpu(arming, choice.burst.thread.cpu);
	if (!choice.ready) {
		arming->next_round =
			MIN(arming->next_round,
			    now + (uint64_t)RETRY_PERIODS * choice.burst.thread.period);
		return false;
	}
	if (may_interrupt(arming, choice.burst.thread.tid) &&
	    !burst_start(arming->bursts, slot, choice.burst.thread.tid, choice.burst.target.address,
			 choice.burst.hits, &request)) {
		arming->open_bursts[slot] = choice.burst;
		arming->credit_ns -= choice.burst.hits * arming->calibration.hit_ns;
		return true;
	}
	/* The thread is to be left alone, has ended, or has no debug register left. */
	for (size_t i = 0; i < arming->fresh_count; i++)
		if (arming->fresh[i].tid == choice.burst.thread.tid)
			arming->fresh[i].ip = 0;
	return true;
}

/*
 * Where every CPU is busy, our own time is the workload's too. A busy hypervisor can add to it all
 * that a short run earns, so one such stall at a time is paid off while probing goes on.
 */
static void charge_own_time(struct arming *arming)
{
	uint64_t used = thread_cpu_ns();
	double cost = (double)(used - arming->used_ns);

	if (cost > STALL_NS && arming->stall_ns <= 0) {
		arming->stall_ns = cost - STALL_NS;
		cost = STALL_NS;
	}
	arming->credit_ns -= cost;
	arming->used_ns = used;
}

/* In debt, waits until another round will have been worth its own cost. */
static void postpone_round(struct arming *arming, double earned, uint64_t in_ns, uint64_t now)
{
	double wait = (double)in_ns * ROUND_WORTH_NS / MAX(earned, 1);

	if (earned && arming->credit_ns <= 0)
		arming->next_round =
			MAX(arming->next_round,
			    now + (uint64_t)MIN(wait, LONGEST_ROUNDS * arming->round_ns));
}

/* A light workload keeps the full share, or waking up would take all that it earns. */
static double earnings(const struct arming *arming, double busy_ns, uint64_t elapsed)
{
	double at_least = MIN(busy_ns * arming->share, (double)elapsed * arming->busy_share);

	return MAX(busy_ns * arming->busy_share, at_least) * arming->throttle;
}

static bool run_round(struct arming *arming, uint64_t now)
{
	uint64_t elapsed = now - arming->last_round;
	double share = arming->share * arming->throttle;
	double earned = earnings(arming, take_candidates(arming, now), elapsed);
	double most = SAVED_ROUNDS * MAX(earned, (double)arming->round_ns * share);
	double repaid = MIN(arming->stall_ns, earned / 2);
	bool asks, started = false;

	/* A round on an idle machine takes from nobody, and must leave no debt. */
	if (!earned)
		arming->used_ns = thread_cpu_ns();
	arming->stall_ns -= repaid;
	arming->credit_ns = MIN(arming->credit_ns + earned - repaid, most);
	arming->next_round = now + arming->round_ns * (earned ? 1 : IDLE_ROUNDS);
	pthread_mutex_lock(&arming->lock);
	hotspots_sweep(&arming->hotspots, now);
	asks = count_samples(arming, now);
	arming->bursts_turn |= asks && arming->credit_ns <= 0;
	pthread_mutex_unlock(&arming->lock);
	for (unsigned int slot = 0; slot < MAX_BURSTS; slot++) {
		if (arming->open_bursts[slot].hits)
			continue;
		charge_own_time(arming);
		if (arming->credit_ns <= 0 || !start_burst(arming, slot, now))
			break;
		started = true;
	}
	/* A thread takes one burst at a time, so savings are spent by coming back sooner. */
	if ((started || asks) && arming->credit_ns > earned)
		arming->next_round = MIN(arming->next_round, now + arming->round_ns / HURRY);
	postpone_round(arming, earned, elapsed, now);
	return asks;
}

void arming_find_cpus(struct arming *arming)
{
	sched_getaffinity(0, sizeof(arming->allowed), &arming->allowed);
	remove_isolated(arming, &arming->allowed);
}

uint64_t arming_work(struct arming *arming, bool *asks)
{
	uint64_t now = now_ns(), wake;

	for (unsigned int slot = 0; slot < MAX_BURSTS; slot++) {
		const struct open_burst *burst = &arming->open_bursts[slot];

		if (burst->hits &&
		    (now >= burst->deadline || burst_hits(arming->bursts, slot) >= burst->hits))
			finish_burst(arming, slot, now);
	}
	*asks = now >= arming->next_round && run_round(arming, now);
	wake = arming->next_round;
	for (unsigned int slot = 0; slot < MAX_BURSTS; slot++)
		if (arming->open_bursts[slot].hits)
			wake = MIN(wake, arming->open_bursts[slot].deadline);
	return wake;
}

void arming_finish(struct arming *arming)
{
	for (unsigned int slot = 0; slot < MAX_BURSTS; slot++)
		if (arming->open_bursts[slot].hits)
			finish_burst(arming, slot, now_ns());
}
