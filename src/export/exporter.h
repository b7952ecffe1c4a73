/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Keeps the counters of /metrics, and owns the server. */
#pragma once

#include "export/mailbox.h"
#include "model/tags.h"
#include "profile/profile.h"
#include "util/error.h"

struct exporter;

struct exporter_options {
	const char *listen;  /* ADDR:PORT, [ADDR6]:PORT, :PORT, or a bare port for loopback */
	const char *labels;  /* keys, separated by commas; NULL for the default */
	uint64_t max_series; /* 0 for the default */
	uint64_t interval_ns;
	uint64_t min_samples; /* see struct series_budget */
	bool serve_profiles;
	const struct tags *tags; /* may be NULL */
};

/* What only the caller knows of memlens itself. */
struct exporter_status {
	uint64_t dumps_dropped, dumps_waiting;
	bool mid_interval; /* the profile is a slice that does not end its interval */
	bool log_late;	   /* a dump has waited for too long */
	uint64_t map_bytes;
	double freq; /* the rate aimed at now; 0 with a fixed period */
};

/* Binds now, while we may still be privileged. No thread runs before exporter_start(). */
int exporter_new(const struct exporter_options *options, struct exporter **out, struct error *err);
int exporter_start(struct exporter *exporter, struct error *err);
void exporter_free(struct exporter *exporter);

/* The KEY_BIT()s that profiles must have. */
unsigned int exporter_keys(const struct exporter *exporter);

/* The port that was bound. */
unsigned int exporter_port(const struct exporter *exporter);

struct mailbox *exporter_mailbox(const struct exporter *exporter);

/* Adds the time since the last call, and makes the page. Never waits for a client. */
void exporter_add(struct exporter *exporter, const struct profile *profile,
		  const struct exporter_status *status);
