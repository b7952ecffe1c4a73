/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Where an address of a process or of the kernel lies. */
#pragma once

#include "resolve/cache/objects.h"

struct location {
	const char *dso;       /* NULL if nothing is mapped there */
	struct object *object; /* loaded, or NULL */
	uint64_t address;      /* in the object; without one, the offset in the file */
	bool refused;	       /* symbols were at hand, but of another build */
};
