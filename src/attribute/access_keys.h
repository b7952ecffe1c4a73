/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The values of `mem` and `locked`, in perf's words. */
#pragma once

#include "attribute/key_text.h"
#include "classify.h"

const struct text *access_mem(const struct access *access, struct buffer *text);
const struct text *access_locked(const struct access *access);
