/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The bounds of functions from .eh_frame, which stripping leaves in place. */
#pragma once

#include "resolve/symbols/elffile.h"
#include "resolve/symbols/spans.h"

int frames_collect(const struct elffile *file, const struct binary_origin *origin,
		   struct spans *spans);
