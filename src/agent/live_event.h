/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Why a live run stops waiting. */
#pragma once

enum live_event {
	LIVE_INTERVAL, /* the profile holds one interval; clear it when done */
	LIVE_END,      /* likewise, and it is the last: duration, signal, closed output or exit */
	LIVE_HANGUP,
	LIVE_RESIZE,
	LIVE_INPUT,
};

#define NO_EVENT (LIVE_INPUT + 1)
