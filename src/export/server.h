/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The HTTP side: one thread that hands out the latest page, and shares nothing else. */
#pragma once

#include "util/error.h"

struct server;

/* Binds @address. /healthz fails when no interval has ended for @stale_ns, unless that is 0. */
int server_new(const char *address, uint64_t stale_ns, struct server **out, struct error *err);
int server_start(struct server *server, struct error *err);
void server_free(struct server *server);

/* Takes over @bytes, from malloc(), as /metrics. Clients of an older page keep theirs. */
int server_publish(struct server *server, char *bytes, size_t size);

/* /healthz fails with the constant text @trouble, until that is set to NULL. */
void server_set_trouble(struct server *server, const char *trouble);

/* The port that was bound, which the kernel chooses if it was given as 0. */
unsigned int server_port(const struct server *server);
