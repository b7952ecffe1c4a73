/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whole messages with descriptors, between the two ends of a SOCK_SEQPACKET socket pair. */
#pragma once

#include "util/base.h"

#define CHANNEL_MAX_FDS 64

/* Negative entries of @fds arrive as -1, so each place can have a meaning. 0 or -errno. */
int channel_send(int channel, const void *message, size_t size, const int *fds, size_t count,
		 int flags);

/* Fills all @count places of @fds. Returns the size, -EPIPE once the peer is gone, or -errno. */
ssize_t channel_receive(int channel, void *message, size_t size, int *fds, size_t count, int flags);

/* Passes over negative entries, and leaves -1 in each place. */
void close_fds(int *fds, size_t count);

/* A file in memory that has these bytes, for what is too large to be a message; or -errno. */
int memfd_with(const void *bytes, size_t size);
