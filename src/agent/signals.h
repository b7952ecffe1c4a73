/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What signals mean to a live run and to its COMMAND. */
#pragma once

#include "agent/launch.h"
#include "agent/live_event.h"

struct signals {
	int fd;	     /* readable when one has come */
	int ending;  /* 0 unless one ended the run */
	bool shared; /* the terminal sent that one, so the command has it too */
};

/* Blocks them, so that they come only through .fd. */
int signals_catch(struct signals *signals, struct error *err);

/* Returns an enum live_event, or NO_EVENT. */
int signals_take(struct signals *signals, struct launch *launch);

/* Whether one has ended the run, or is waiting to. */
bool signals_want_end(const struct signals *signals);
