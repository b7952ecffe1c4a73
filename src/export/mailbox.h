/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* All that the HTTP thread and the sampling thread share: requests one way, answers the other. */
#pragma once

#include "util/buffer.h"

#define MAX_PROFILE_REQUESTS 8

struct mailbox;

/* @resume is called, from either thread, with a client whose profile is ready. 0 or -errno. */
int mailbox_new(void (*resume)(void *client), struct mailbox **out);
void mailbox_free(struct mailbox *mailbox);

/* For the sampling thread, which never waits here for longer than a few assignments take. */

/* Readable while a client waits for the samples up to now. */
int mailbox_fd(const struct mailbox *mailbox);

/* Takes over @page as /metrics, unless it has failed. */
void mailbox_put_page(struct mailbox *mailbox, struct buffer *page);

/* /healthz fails with the constant text @trouble, until that is set to NULL. */
void mailbox_set_trouble(struct mailbox *mailbox, const char *trouble);

/* Whether some request's profile should start or end now. */
bool mailbox_has_profile_work(struct mailbox *mailbox);

/* True once for each request, whose profile starts then. */
bool mailbox_start_profile(struct mailbox *mailbox, unsigned int slot);
bool mailbox_profile_is_due(struct mailbox *mailbox, unsigned int slot);

/* Takes over @profile as the answer. An empty one says that none could be made. */
void mailbox_put_profile(struct mailbox *mailbox, unsigned int slot, struct buffer *profile);

/* Resumes all that wait for a profile, with none, and refuses further requests. */
void mailbox_close(struct mailbox *mailbox);

/* For the HTTP thread. */

/* Asks for a page, and waits a moment. Fills @page if one has come since the last call. */
void mailbox_take_page(struct mailbox *mailbox, struct buffer *page);

/* NULL if all is well. Without a page for @stale_ns it is not, unless that is 0. */
const char *mailbox_trouble(struct mailbox *mailbox, uint64_t stale_ns);

/* Calls @suspend before any resume can come. False if there is no room. */
bool mailbox_ask_profile(struct mailbox *mailbox, void *client, uint64_t end_ns,
			 void (*suspend)(void *client));

/* Ends the request of a resumed @client, and fills @profile. False if it has none. */
bool mailbox_take_profile(struct mailbox *mailbox, const void *client, struct buffer *profile);
