// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/symbolizer.h"

#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "util/channel.h"
#include "util/error.h"

#define CHECK_NS (200 * NS_PER_MS)
#define MAX_QUESTION_CPU_NS (5 * NS_PER_SECOND)
#define FIRST_REST_NS (10 * NS_PER_SECOND)
#define MAX_REST_DOUBLINGS 6
#define FORGIVE_NS (1800 * NS_PER_SECOND)
#define MAX_RELOADS 3
#define MAX_FALSE_STARTS 3

/* CPU time that may be owed. A large program needs much at first; a perf map never does. */
#define MAX_DEBT_NS (2 * NS_PER_SECOND)
#define MAX_PERF_MAP_DEBT_NS (100 * NS_PER_MS)
#define MAX_LARGE_SCAN_DEBT_NS (250 * NS_PER_MS)
#define SMALL_DEBT_NS (5 * NS_PER_MS)
/* Under a small budget, a perf map may owe only what all names earn in this time. */
#define PERF_MAP_DEBT_SPAN_NS (5 * NS_PER_SECOND)

static uint64_t debt_add(struct cpu_debt *debt, uint64_t ns, double paying)
{
	uint64_t now = now_ns(), paid = (uint64_t)((double)(now - debt->at) * paying);

	/* The cap bounds how long it takes to recover. */
	debt->ns = MIN(debt->ns - MIN(debt->ns, paid) + ns, MAX_DEBT_NS + MAX_DEBT_NS / 2);
	debt->at = now;
	return debt->ns;
}

bool symbolizer_charge(struct symbolizer *symbolizer, uint64_t cpu_ns)
{
	return symbolizer->max_cpu &&
	       debt_add(&symbolizer->debt, cpu_ns, symbolizer->max_cpu) > MAX_DEBT_NS;
}

/* The limit is lifted for the last drain, but what is owed by then still counts. */
bool symbolizer_charge_large_scan(struct symbolizer *symbolizer, uint64_t cpu_ns)
{
	return debt_add(&symbolizer->large_scans, symbolizer->max_cpu ? cpu_ns : 0,
			symbolizer->max_cpu / 4) > MAX_LARGE_SCAN_DEBT_NS;
}

/* Those that cost too much share half of the budget, which leaves the other half to the rest. */
static uint64_t charge_object(struct symbolizer *symbolizer, struct object *object, uint64_t ns)
{
	return debt_add(&object->debt, ns, symbolizer->max_cpu / 2 / MAX(symbolizer->throttled, 1));
}

static uint64_t allowed_debt(const struct symbolizer *symbolizer, const struct object *object)
{
	if (!object->pid)
		return MAX_DEBT_NS;
	return MIN((uint64_t)(symbolizer->max_cpu * PERF_MAP_DEBT_SPAN_NS), MAX_PERF_MAP_DEBT_NS);
}

static bool is_throttled(struct symbolizer *symbolizer, struct object *object, bool exhausted)
{
	/* With the budget used up, an object that has yet to show what it costs must wait too. */
	uint64_t limit = exhausted ? SMALL_DEBT_NS : allowed_debt(symbolizer, object);

	if (!symbolizer->max_cpu ||
	    (!(exhausted && !object->debt.at) && charge_object(symbolizer, object, 0) <= limit))
		return false;
	if (!is_time_to_report(exhausted ? &symbolizer->exhausted : &object->throttled))
		return true;
	if (exhausted)
		notice("naming new code costs more than --max-cpu allows: some of it is shown by offset for now");
	else if (object->pid)
		notice("reading the perf map of process %d costs more than --max-cpu allows: it is read less often, and some of its code is shown by address",
		       object->pid);
	else
		notice("naming the code of %s costs more than --max-cpu allows: some of it is shown by offset for now",
		       text_chars(object->name));
	return true;
}

static void send_batch(struct symbolizer *symbolizer, struct object *object)
{
	size_t count = MIN(object->questions.size / sizeof(struct question), MAX_QUESTIONS);
	union message_buffer buffer;

	buffer.message = (struct message){
		MESSAGE_QUESTIONS, count, object->number, { symbolizer->max_memory }
	};
	memcpy(buffer.message.body, object->questions.bytes, count * sizeof(struct question));
	if (channel_send(symbolizer->channel, &buffer,
			 sizeof(buffer.message) + count * sizeof(struct question), NULL, 0,
			 MSG_DONTWAIT))
		return;
	if (!symbolizer->batches)
		symbolizer->next_check = now_ns() + CHECK_NS;
	object->sent = count;
	symbolizer->asked[symbolizer->batches++] = object;
}

void symbolizer_send(struct symbolizer *symbolizer)
{
	struct objects *objects = symbolizer->objects;
	struct object *object, *previous = NULL;
	bool exhausted = objects->asking && symbolizer_charge(symbolizer, 0);
	size_t throttled = 0;

	while (symbolizer->batches < MAX_BATCHES &&
	       (object = previous ? previous->next : objects->asking)) {
		if (!object->questions.size) {
			objects_unlist(objects, previous);
			continue;
		}
		previous = object;
		if (object->sent || object->state != OBJECT_LOADED)
			continue;
		if (is_throttled(symbolizer, object, exhausted))
			throttled++;
		else
			send_batch(symbolizer, object);
	}
	if (objects->asking)
		symbolizer->throttled = throttled;
}

bool symbolizer_unload(void *ctx, const struct object *object)
{
	const struct symbolizer *symbolizer = ctx;
	const struct message message = { MESSAGE_UNLOAD, 0, object->number };

	return object->state != OBJECT_LOADED ||
	       !channel_send(symbolizer->channel, &message, sizeof(message), NULL, 0, MSG_DONTWAIT);
}

void symbolizer_connect(struct symbolizer *symbolizer, int channel, pid_t pid)
{
	struct object *object;
	size_t cursor = 0;

	epoll_ctl(symbolizer->epoll_fd, EPOLL_CTL_DEL, symbolizer->channel, NULL);
	close_fds(&symbolizer->channel, 1);
	while ((object = hashset_next(&symbolizer->objects->by_number, &cursor))) {
		object->sent = 0;
		if (object->state == OBJECT_LOADED)
			object->state = OBJECT_UNLOADED;
	}
	symbolizer->batches = symbolizer->idle_ns = 0;
	symbolizer->has_started = false;
	symbolizer->batch_began = process_clock_read(&symbolizer->clock);
	process_clock_follow(&symbolizer->clock, pid);
	if (channel >= 0 && epoll_ctl(symbolizer->epoll_fd, EPOLL_CTL_ADD, channel,
				      &(struct epoll_event){ EPOLLIN }))
		close_fds(&channel, 1);
	symbolizer->channel = channel;
}

/* The first failure may have had another cause, so the object gets one more try at once. */
static void blame(struct object *object, const char *what, bool certain)
{
	uint64_t now = now_ns(), rest;

	if (now > object->rests_until + FORGIVE_NS)
		object->failures = 0;
	object->failures += object->failures || !certain ? 1 : 2;
	object->rests_until = now;
	if (object->failures < 2)
		return;
	rest = FIRST_REST_NS << MIN(object->failures - 2, MAX_REST_DOUBLINGS);
	object->rests_until += rest;
	object->sent = 0;
	object_cancel(object);
	notice("the symbolizer %s on %s, whose code is shown by offset for the next %llu s", what,
	       text_chars(object->name), rest / NS_PER_SECOND);
}

static int give_up(struct symbolizer *symbolizer, const char *what, bool certain)
{
	if (!symbolizer->has_started && ++symbolizer->false_starts == MAX_FALSE_STARTS)
		notice("the symbolizer cannot start, so programs' functions have no names\nAllow the system calls seccomp, prctl, capset and prlimit64.");
	if (symbolizer->has_started && !certain && is_time_to_report(&symbolizer->replaced))
		notice("the symbolizer %s and is replaced; no sample is lost", what);
	if (symbolizer->batches && symbolizer->has_started) {
		symbolizer_charge(symbolizer,
				  process_clock_read(&symbolizer->clock) - symbolizer->batch_began);
		blame(symbolizer->asked[0], what, certain);
	}
	symbolizer_connect(symbolizer, -1, 0);
	return -EPIPE;
}

static bool take_answers(struct symbolizer *symbolizer, const struct message *reply, size_t size)
{
	struct object *object = symbolizer->asked[0];

	if (!symbolizer->batches || size < sizeof(*reply) || reply->object != object->number ||
	    !objects_answer(symbolizer->objects, object, reply->count, reply->body,
			    size - sizeof(*reply)))
		return false;
	memmove(symbolizer->asked, symbolizer->asked + 1,
		--symbolizer->batches * sizeof(struct object *));
	symbolizer_charge(symbolizer, MIN(reply->cpu_ns, MAX_QUESTION_CPU_NS));
	charge_object(symbolizer, object, MIN(reply->cpu_ns, MAX_QUESTION_CPU_NS));
	object->reloads = reply->count ? 0 : object->reloads + 1;
	if (!reply->count && object->state == OBJECT_LOADED)
		object->state = OBJECT_UNLOADED;
	if (object->reloads >= MAX_RELOADS)
		blame(object, "had read errors or no room", true);
	return true;
}

/* Counts checks and not time, since we may have been stopped together with the symbolizer. */
static int check_progress(struct symbolizer *symbolizer)
{
	uint64_t cpu;

	if (!symbolizer->batches || now_ns() < symbolizer->next_check)
		return 0;
	cpu = process_clock_read(&symbolizer->clock);
	symbolizer->next_check = now_ns() + CHECK_NS;
	symbolizer->idle_ns = cpu == symbolizer->last_cpu ? symbolizer->idle_ns + CHECK_NS : 0;
	symbolizer->last_cpu = cpu;
	if (cpu - symbolizer->batch_began > MAX_QUESTION_CPU_NS)
		return give_up(symbolizer, "hung", true);
	return symbolizer->idle_ns < symbolizer->patience_ns ?
		       0 :
		       give_up(symbolizer, "stalled", false);
}

int symbolizer_receive(struct symbolizer *symbolizer)
{
	union message_buffer buffer;
	bool answered = false;
	ssize_t got = 0;

	while (symbolizer->channel >= 0 &&
	       (got = channel_receive(symbolizer->channel, &buffer, sizeof(buffer), NULL, 0,
				      MSG_DONTWAIT)) >= 0) {
		if (!symbolizer->has_started) {
			symbolizer->has_started = true;
			continue;
		}
		if (!take_answers(symbolizer, &buffer.message, got))
			return give_up(symbolizer, "went wrong", true);
		answered = true;
	}
	if (got == -EPIPE)
		return give_up(symbolizer, "crashed", false);
	if (!answered)
		return check_progress(symbolizer);
	symbolizer->batch_began = process_clock_read(&symbolizer->clock);
	symbolizer->idle_ns = 0;
	return true;
}
