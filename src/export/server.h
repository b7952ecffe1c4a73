/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The HTTP side: one thread, which shares nothing but its mailbox. */
#pragma once

#include "export/mailbox.h"
#include "util/error.h"

struct server;

struct server_options {
	const char *address;
	uint64_t stale_ns; /* /healthz fails when no page has come for this long; 0 for never */
	bool profiles;
};

/* Binds the address. The mailbox must have a page before the start. */
int server_new(const struct server_options *options, struct server **out, struct error *err);
int server_start(struct server *server, struct error *err);
void server_free(struct server *server);

struct mailbox *server_mailbox(const struct server *server);

/* The port that was bound, which the kernel chooses if it was given as 0. */
unsigned int server_port(const struct server *server);
