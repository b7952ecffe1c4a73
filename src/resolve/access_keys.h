/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The values of `mem` and `locked`, in perf's words. */
#pragma once

#include "classify.h"
#include "resolve/phrase.h"

const char *access_mem(const struct access *access, struct phrase *text);
const char *access_locked(const struct access *access);
