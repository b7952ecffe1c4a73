/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Renders a profile and sends it on its way. */
#pragma once

#include "cli/options.h"

/* Gives the whole of @profile in the view's format, as bytes from malloc(). 0 or -errno. */
int render(struct view *view, const struct profile *profile, char **bytes, size_t *size);

/* Renders, then writes to -o, replacing the file, or to standard output. */
int show(const struct options *options, struct view *view, const struct profile *profile,
	 struct error *err);

/* The same for what is no view of one profile. The writer returns 0 or -errno. */
typedef int show_writer(FILE *out, void *ctx);
int show_with(const struct options *options, show_writer *write, void *ctx, struct error *err);
