/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads what `perf record` wrote. */
#pragma once

#include "collect/perfdata/recording.h"
#include "collect/sink.h"
#include "util/error.h"

struct perfdata;

/* Reads as far as is needed to know the host. @input must outlive the result. */
int perfdata_new(const struct input_file *input, struct perfdata **out, struct error *err);
void perfdata_free(struct perfdata *perfdata);

/* Feeds @sink, once. A cut-off file succeeds, with a warning on standard error. */
int perfdata_read(struct perfdata *perfdata, const struct sink *sink, struct error *err);

/* The times and events are known after perfdata_read(). */
const struct recording *perfdata_recording(const struct perfdata *perfdata);
