/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The COMMAND that is profiled: starting it as the shell would have, and seeing it out. */
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "util/error.h"

struct launch {
	pid_t pid;     /* 0 unless it runs */
	int status;    /* as a shell reports it */
	bool silenced; /* its standard streams are /dev/null */
	/* What memlens was started with, and changes for itself. */
	sigset_t mask;
	struct sigaction on_pipe, on_size;
	struct rlimit descriptors, locked_memory;
};

/* Notes what the command is to inherit; then ignores the signals of a failed write. */
void launch_prepare(struct launch *launch);

int launch_start(struct launch *launch, char *const *argv, struct error *err);

/* Collects the children that have ended, orphans included. True if the command is among them. */
bool launch_reap(struct launch *launch);

/* Sends @signal, unless it is 0, and SIGKILL if that has not ended the command after a while. */
void launch_end(struct launch *launch, int signal);
