/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The bounds of functions from .eh_frame, which stripping leaves in place. */
#pragma once

#include "symbolize/elffile.h"
#include "symbolize/spans.h"

/* Where the section is; empty if there is none. */
struct region eh_frame_section(const struct elffile *file);

/* Fills the empty @spans. After a failure they still hold what could be loaded. */
int eh_frame_load(const struct elffile *file, const struct binary_origin *origin,
		  struct spans *spans);
