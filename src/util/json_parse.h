/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* json_loadb(), made to own up to a failed allocation. */
#pragma once

#include <jansson.h>

#include "util/base.h"

/* Returns 0, -EINVAL with @error filled, or -ENOMEM. *@out is NULL unless it succeeds. */
int json_parse(const char *text, size_t size, size_t flags, json_t **out, json_error_t *error);
