/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What each key does to the browser. */
#pragma once

#include "tui/browser.h"

/* Acts on the keys that are waiting. 0 or -ENOMEM. */
int keys_read(struct browser *browser);
