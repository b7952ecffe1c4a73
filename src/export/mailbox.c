// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "export/mailbox.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "util/clock.h"

/* A page is new enough for this long, which bounds what clients can make the agent do. */
#define FRESH_NS (900 * NS_PER_MS)
/* Less than any scrape's timeout. After it the client gets the older page. */
#define PAGE_WAIT_NS (800 * NS_PER_MS)
#define AT_ONCE 1 /* a time long past; 0 would stop the timer */

enum request_state { REQUEST_FREE, REQUEST_ASKED, REQUEST_STARTED, REQUEST_ANSWERED };

struct profile_request {
	enum request_state state;
	void *client;
	uint64_t end_ns;
	struct buffer answer;
};

struct mailbox {
	void (*resume)(void *client);
	int timer_fd;
	pthread_mutex_t lock;
	pthread_cond_t page_came;
	struct buffer page; /* until it is taken */
	uint64_t page_ns;
	bool wants_page, closed;
	const char *trouble;
	struct profile_request requests[MAX_PROFILE_REQUESTS];
};

int mailbox_new(void (*resume)(void *client), struct mailbox **out)
{
	int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);

	if (fd < 0)
		return -errno;
	*out = malloc(sizeof(**out));
	if (!*out) {
		close(fd);
		return -ENOMEM;
	}
	**out = (struct mailbox){ resume, fd, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER };
	return 0;
}

void mailbox_free(struct mailbox *mailbox)
{
	if (!mailbox)
		return;
	for (int slot = 0; slot < MAX_PROFILE_REQUESTS; slot++)
		buffer_release(&mailbox->requests[slot].answer);
	buffer_release(&mailbox->page);
	close(mailbox->timer_fd);
	free(mailbox);
}

int mailbox_fd(const struct mailbox *mailbox)
{
	return mailbox->timer_fd;
}

/* Setting the timer also makes it unreadable again, so nobody has to read it. */
static void set_timer(struct mailbox *mailbox)
{
	uint64_t due = mailbox->wants_page ? AT_ONCE : 0;

	for (int slot = 0; slot < MAX_PROFILE_REQUESTS; slot++) {
		const struct profile_request *request = &mailbox->requests[slot];

		if (request->state == REQUEST_ASKED)
			due = AT_ONCE;
		else if (request->state == REQUEST_STARTED && (!due || request->end_ns < due))
			due = request->end_ns;
	}
	timerfd_settime(mailbox->timer_fd, TFD_TIMER_ABSTIME,
			&(struct itimerspec){ .it_value = timespec_of(due) }, NULL);
}

static void move(struct buffer *to, struct buffer *from)
{
	buffer_release(to);
	*to = *from;
	*from = (struct buffer){ 0 };
}

void mailbox_put_page(struct mailbox *mailbox, struct buffer *page)
{
	pthread_mutex_lock(&mailbox->lock);
	if (!page->failed) {
		move(&mailbox->page, page);
		mailbox->page_ns = now_ns();
	}
	mailbox->wants_page = false;
	set_timer(mailbox);
	pthread_cond_signal(&mailbox->page_came);
	pthread_mutex_unlock(&mailbox->lock);
	buffer_release(page);
}

void mailbox_take_page(struct mailbox *mailbox, struct buffer *page)
{
	uint64_t now = now_ns();
	struct timespec deadline = timespec_of(now + PAGE_WAIT_NS);

	pthread_mutex_lock(&mailbox->lock);
	/* If an earlier client has waited in vain, the others do not. */
	if (!mailbox->wants_page && now >= mailbox->page_ns + FRESH_NS) {
		mailbox->wants_page = true;
		set_timer(mailbox);
		while (mailbox->wants_page &&
		       !pthread_cond_clockwait(&mailbox->page_came, &mailbox->lock, CLOCK_MONOTONIC,
					       &deadline))
			continue;
	}
	move(page, &mailbox->page);
	pthread_mutex_unlock(&mailbox->lock);
}

void mailbox_set_trouble(struct mailbox *mailbox, const char *trouble)
{
	pthread_mutex_lock(&mailbox->lock);
	mailbox->trouble = trouble;
	pthread_mutex_unlock(&mailbox->lock);
}

const char *mailbox_trouble(struct mailbox *mailbox, uint64_t stale_ns)
{
	const char *trouble;

	pthread_mutex_lock(&mailbox->lock);
	trouble = mailbox->trouble;
	if (stale_ns && now_ns() - mailbox->page_ns > stale_ns)
		trouble = "intervals have stopped coming\n";
	pthread_mutex_unlock(&mailbox->lock);
	return trouble;
}

/* A free one has no client. */
static struct profile_request *find_request(struct mailbox *mailbox, const void *client)
{
	for (int slot = 0; slot < MAX_PROFILE_REQUESTS; slot++)
		if (mailbox->requests[slot].client == client)
			return &mailbox->requests[slot];
	return NULL;
}

bool mailbox_ask_profile(struct mailbox *mailbox, void *client, uint64_t end_ns,
			 void (*suspend)(void *client))
{
	struct profile_request *request;

	pthread_mutex_lock(&mailbox->lock);
	request = mailbox->closed ? NULL : find_request(mailbox, NULL);
	if (request) {
		*request = (struct profile_request){ REQUEST_ASKED, client, end_ns };
		suspend(client);
		set_timer(mailbox);
	}
	pthread_mutex_unlock(&mailbox->lock);
	return request;
}

bool mailbox_has_profile_work(struct mailbox *mailbox)
{
	uint64_t now = now_ns();
	bool found = false;

	pthread_mutex_lock(&mailbox->lock);
	for (int slot = 0; slot < MAX_PROFILE_REQUESTS; slot++) {
		const struct profile_request *request = &mailbox->requests[slot];

		found |= request->state == REQUEST_ASKED ||
			 (request->state == REQUEST_STARTED && now >= request->end_ns);
	}
	pthread_mutex_unlock(&mailbox->lock);
	return found;
}

bool mailbox_start_profile(struct mailbox *mailbox, unsigned int slot)
{
	bool asked;

	pthread_mutex_lock(&mailbox->lock);
	asked = mailbox->requests[slot].state == REQUEST_ASKED;
	if (asked) {
		mailbox->requests[slot].state = REQUEST_STARTED;
		set_timer(mailbox);
	}
	pthread_mutex_unlock(&mailbox->lock);
	return asked;
}

bool mailbox_profile_is_due(struct mailbox *mailbox, unsigned int slot)
{
	bool due;

	pthread_mutex_lock(&mailbox->lock);
	due = now_ns() >= mailbox->requests[slot].end_ns;
	pthread_mutex_unlock(&mailbox->lock);
	return due;
}

void mailbox_put_profile(struct mailbox *mailbox, unsigned int slot, struct buffer *profile)
{
	struct profile_request *request = &mailbox->requests[slot];

	pthread_mutex_lock(&mailbox->lock);
	if (request->state == REQUEST_ASKED || request->state == REQUEST_STARTED) {
		move(&request->answer, profile);
		request->state = REQUEST_ANSWERED;
		mailbox->resume(request->client);
		set_timer(mailbox);
	}
	pthread_mutex_unlock(&mailbox->lock);
	buffer_release(profile);
}

bool mailbox_take_profile(struct mailbox *mailbox, const void *client, struct buffer *profile)
{
	struct profile_request *request;

	pthread_mutex_lock(&mailbox->lock);
	request = find_request(mailbox, client);
	if (request) {
		move(profile, &request->answer);
		*request = (struct profile_request){ REQUEST_FREE };
	}
	pthread_mutex_unlock(&mailbox->lock);
	return request;
}

void mailbox_close(struct mailbox *mailbox)
{
	pthread_mutex_lock(&mailbox->lock);
	mailbox->closed = true;
	pthread_mutex_unlock(&mailbox->lock);
	for (int slot = 0; slot < MAX_PROFILE_REQUESTS; slot++)
		mailbox_put_profile(mailbox, slot, &(struct buffer){ 0 });
}
