/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Chooses each event's period, so that its sampling rate follows the target. A hardware sample
 * is an NMI, so an idle CPU must keep a period that is safe when its load returns.
 */
#pragma once

#include "collect/bpf/cpu_event.h"

/* What the CPUs of one stream share, since a load can move from one to another. */
struct steering {
	double peak_rate; /* the most events a second on any CPU, slowly forgotten */
	uint64_t time;
};

/* Begins a steering step. */
void steering_advance(struct steering *steering, uint64_t now);

/* The period for the next step, or the present one if the rate is near enough to @freq. */
uint64_t steering_period(struct steering *steering, struct cpu_event *event,
			 const struct cpu_event_change *change, double freq);
