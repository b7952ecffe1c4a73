/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Renders a profile and sends it on its way. */
#pragma once

#include "cli/options.h"
#include "util/buffer.h"

/* Fills the empty @buffer with the whole of @profile, or leaves it so. 0 or -errno. */
int render(const struct format *format, const struct view *view, const struct profile *profile,
	   struct buffer *buffer);

/* Renders, then writes to -o, replacing the file, or to standard output. */
int show(const struct options *options, const struct view *view, const struct profile *profile,
	 struct error *err);

/* The same for what is no view of one profile. The writer returns 0 or -errno. */
typedef int show_writer(FILE *out, void *ctx);
int show_with(const struct options *options, show_writer *write, void *ctx, struct error *err);
