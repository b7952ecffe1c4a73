/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What every file needs. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/param.h>
#include <sys/types.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define BIT(n) (1U << (n))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b))) /* as qsort() wants it, for ascending order */
#define PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))

#define NS_PER_MS 1000000ULL
#define NS_PER_SECOND 1000000000ULL
