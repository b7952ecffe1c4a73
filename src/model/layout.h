/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A member of a type, as the symbolizer describes it. */
#pragma once

#include "util/base.h"

#define MAX_LAYOUT_MEMBERS 4096

/* The names are raw, and may lack their NUL. */
struct layout_member {
	uint64_t offset, size;
	char name[248], type[248];
};
