// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "collect/bpf/steer.h"

#include <math.h>

/* A change of period discards the partial one, so small errors in the rate are left alone. */
#define TOLERANCE 1.25
/* The peak load may give this multiple of the target rate: under 4, with the tolerance. */
#define PEAK_OVERSHOOT 3
#define PEAK_HALF_LIFE_NS (3600.0 * NS_PER_SECOND)
/* Less of both says nothing about the rate. */
#define ENOUGH_NS (20 * NS_PER_MS)

void steering_advance(struct steering *steering, uint64_t now)
{
	steering->peak_rate *= exp2(-(double)(now - steering->time) / PEAK_HALF_LIFE_NS);
	steering->time = now;
}

/* Moves @ideal, which suits the step that has just ended, to what is safe for the next. */
static double safe_period(struct steering *steering, struct cpu_event *event, double ideal,
			  double freq)
{
	double present = (double)event->period, period = ideal, peak;

	steering->peak_rate = MAX(steering->peak_rate, ideal * freq);
	peak = MAX(steering->peak_rate, (double)event->stream->busy_rate) / freq;
	/* A load that came back in the middle of the step is heavier than its mean shows. */
	if (event->was_idle && ideal > present * TOLERANCE)
		period = peak;
	period = MAX(period, MAX(present / 2, peak / PEAK_OVERSHOOT));
	event->was_idle = ideal < present / 2;
	return period;
}

static uint64_t legal_period(const struct stream *stream, double period)
{
	uint64_t steps = (uint64_t)MIN(period, (double)stream->max_period) / stream->period_step;

	/* An odd number of steps does not fall into step with an unrolled loop. */
	if (steps > 2)
		steps |= 1;
	return MIN(MAX(steps * stream->period_step, stream->min_period), stream->max_period);
}

uint64_t steering_period(struct steering *steering, struct cpu_event *event,
			 const struct cpu_event_change *change, double freq)
{
	const struct stream *stream = event->stream;
	double present = (double)event->period, period = present;

	if (stream->kind == STREAM_TIMER)
		return MAX((uint64_t)((double)NS_PER_SECOND / freq), stream->min_period);
	/* No running time means no data, not no accesses. */
	if (change->running &&
	    (change->running >= ENOUGH_NS || change->samples >= ENOUGH_SAMPLES)) {
		period = (double)MAX(change->events, change->period) * NS_PER_SECOND /
			 (double)change->running / freq;
		if (stream->kind != STREAM_FAULTS)
			period = safe_period(steering, event, period, freq);
	}
	/* A throttled event stops counting, so its count understates the load. */
	if (change->throttled)
		period = MAX(period, 2 * present);
	if (period < present * TOLERANCE && period > present / TOLERANCE)
		return event->period;
	return legal_period(stream, period);
}
