/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The time and the hosts that the dumps and recordings merged into a profile cover. */
#pragma once

#include "profile/profile.h"
#include "util/hashset.h"

#define NAME_SEVERAL "[several]"

/* All zero covers nothing. */
struct coverage {
	struct hashset series;
	struct event_coverage *events; /* indexed as the profile's dumps */
	size_t count, capacity;
	TEXT_ARRAY(MAX_HOST_NAME) host;
	uint64_t end_ns;
};

/* @host is empty if unknown; @end_ns is 0 if unknown. 0 or -ENOMEM. */
int coverage_add(struct coverage *coverage, unsigned int event, const struct text *host,
		 uint64_t end_ns, double seconds);

/*
 * Sets the profile's host, end and seconds. One host's intervals add up; time that several hosts
 * share counts once, so that cost per second is that of all of them together.
 */
void coverage_apply(struct coverage *coverage, struct profile *profile);

void coverage_release(struct coverage *coverage);
