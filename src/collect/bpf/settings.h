/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Translates the options into the constants that the BPF program is loaded with. */
#pragma once

#include "collect/bpf/options.h"
#include "collect/bpf/plan.h"

/* So that a slot holds a tick of every CPU, whatever their phases. */
#define PERIODS_PER_SLOT 2

int settings_make(const struct sampler_options *options, const struct plan_request *request,
		  const struct plan *plan, struct settings *settings, struct error *err);
