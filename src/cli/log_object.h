/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Presents a log's object to a resolver, as a process that has mapped it at its own addresses. */
#pragma once

#include "attribute/resolver.h"

/* The PID that stands for the file, or 0. @mapped holds those so far, which free() frees. */
int32_t log_object_process(struct resolver *resolver, struct hashset *mapped, const char *build_id,
			   const char *path);
