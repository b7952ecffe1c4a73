/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The socket behind --listen. */
#pragma once

#include <netdb.h>

#include "util/error.h"

struct listener {
	int fd;
	char host[NI_MAXHOST], port[NI_MAXSERV]; /* as bound, in numbers */
};

/* Unless .fd is negative, the caller closes it, whatever the result. */
int listener_open(struct listener *listener, const char *address, struct error *err);
