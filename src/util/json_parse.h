/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* json_loadb(), made to own up to a failed allocation and to stay within a limit. */
#pragma once

#include <jansson.h>

#include "util/base.h"

/* The text's length is no bound: a list of empty objects takes 80 times as much. */
#define MAX_PARSED_BYTES (256U << 20)

/* Returns 0, -EINVAL with @error filled, -E2BIG or -ENOMEM. *@out is NULL unless it succeeds. */
int json_parse(const char *text, size_t size, size_t flags, json_t **out, json_error_t *error);
