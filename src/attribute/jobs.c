// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/jobs.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "attribute/opener.h"
#include "util/clock.h"
#include "util/error.h"

#define MAX_RUNNING 8 /* jobs that are not stalled */
#define MAX_PER_QUEUE 32
#define RESTART_NS NS_PER_SECOND
#define EXIT_PATIENCE_MS 300
#define MAX_MISSED_PINGS 2

struct jobs {
	struct jobs_options options;
	int channel, pidfd; /* -1 without an opener */
	int former;	    /* the pidfd of one that was killed, until it is reaped */
	struct process_clock clock;
	uint64_t next_ping;
	unsigned int pings; /* sent since it was last heard from */
	uint64_t restart_at, respawn_at;
	uint64_t spawn_asked; /* when a symbolizer was asked for that has yet to come, or 0 */
	struct job *queued, **last_queued;
	struct job *sent[OPENER_MAX_REQUESTS];
};

int jobs_new(const struct jobs_options *options, struct jobs **out)
{
	struct jobs *jobs = malloc(sizeof(*jobs));

	if (!jobs)
		return -ENOMEM;
	*jobs = (struct jobs){ *options, -1, -1, -1, .last_queued = &jobs->queued };
	*out = jobs;
	return 0;
}

static void finish(struct jobs *jobs, struct job *job, const struct request *reply, int fd)
{
	jobs->options.finish(jobs->options.ctx, job, reply, fd);
	free(job);
}

static struct job *dequeue(struct jobs *jobs, struct job **link)
{
	struct job *job = *link;

	*link = job->next;
	if (!job->next)
		jobs->last_queued = link;
	return job;
}

static void fail_job(struct jobs *jobs, struct job *job)
{
	job->request.status = -EAGAIN;
	finish(jobs, job, &job->request, -1);
}

static void reap(struct jobs *jobs)
{
	siginfo_t info = { 0 };

	if (jobs->former >= 0 &&
	    (waitid(P_PIDFD, jobs->former, &info, WEXITED | WNOHANG) || info.si_pid))
		close_fds(&jobs->former, 1);
}

/* An opener that waits for a file system may be beyond killing, and is then left behind. */
static void stop_opener(struct jobs *jobs)
{
	if (jobs->pidfd >= 0) {
		process_clock_read(&jobs->clock);
		pidfd_send_signal(jobs->pidfd, SIGKILL, NULL, 0);
		close_fds(&jobs->former, 1);
		jobs->former = jobs->pidfd;
		jobs->pidfd = -1;
	}
	reap(jobs);
	epoll_ctl(jobs->options.epoll_fd, EPOLL_CTL_DEL, jobs->channel, NULL);
	close_fds(&jobs->channel, 1);
	jobs->spawn_asked = jobs->pings = 0;
	for (size_t slot = 0; slot < OPENER_MAX_REQUESTS; slot++) {
		struct job *job = jobs->sent[slot];

		jobs->sent[slot] = NULL;
		if (job)
			fail_job(jobs, job);
	}
}

void jobs_free(struct jobs *jobs)
{
	if (!jobs)
		return;
	if (jobs->pidfd >= 0 && !pidfd_send_signal(jobs->pidfd, OPENER_EXIT, NULL, 0))
		poll(&(struct pollfd){ jobs->pidfd, POLLIN }, 1, EXIT_PATIENCE_MS);
	stop_opener(jobs);
	close_fds(&jobs->former, 1);
	while (jobs->queued)
		fail_job(jobs, dequeue(jobs, &jobs->queued));
	free(jobs);
}

void jobs_start(struct jobs *jobs)
{
	sigset_t all, before;
	int ends[2];
	pid_t pid;

	if (jobs->channel >= 0 || now_ns() < jobs->restart_at ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return;
	jobs->restart_at = now_ns() + RESTART_NS;
	/* Ctrl-C reaches the whole group, and the last dump still needs its names. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pid = fork();
	if (!pid)
		opener_main(ends[1], jobs->options.live, jobs->options.max_memory);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	close(ends[1]);
	jobs->channel = ends[0];
	jobs->pidfd = pid < 0 ? -1 : pidfd_open(pid, 0);
	jobs->spawn_asked = now_ns();
	process_clock_follow(&jobs->clock, pid);
	if (jobs->pidfd < 0 || epoll_ctl(jobs->options.epoll_fd, EPOLL_CTL_ADD, jobs->channel,
					 &(struct epoll_event){ EPOLLIN }))
		stop_opener(jobs);
}

struct job *jobs_add(struct jobs *jobs, enum request_kind kind, uint64_t queue, const char *path)
{
	size_t length = strnlen(path, PATH_MAX - 1);
	struct job *job = calloc(1, sizeof(*job) + length + 1);

	if (!job)
		return NULL;
	job->queue = queue;
	job->max_in_queue = MAX_PER_QUEUE;
	job->request.kind = kind;
	memcpy(job->request.path, path, length);
	*jobs->last_queued = job;
	jobs->last_queued = &job->next;
	return job;
}

void jobs_respawn(struct jobs *jobs)
{
	if (jobs->pidfd < 0 || jobs->spawn_asked || now_ns() < jobs->respawn_at)
		return;
	jobs->spawn_asked = now_ns();
	pidfd_send_signal(jobs->pidfd, OPENER_RESPAWN, NULL, 0);
}

void jobs_delay_respawn(struct jobs *jobs)
{
	jobs->respawn_at = now_ns() + RESTART_NS;
}

static size_t count_running(const struct jobs *jobs)
{
	uint64_t now = now_ns();
	size_t count = 0;

	for (size_t slot = 0; slot < OPENER_MAX_REQUESTS; slot++)
		count += jobs->sent[slot] &&
			 now - jobs->sent[slot]->sent < jobs->options.patience_ns;
	return count;
}

/* A free slot, unless the job's queue has its share already. */
static int find_slot(const struct jobs *jobs, const struct job *job)
{
	int free_slot = -1, in_queue = 0;

	for (int slot = 0; slot < OPENER_MAX_REQUESTS; slot++) {
		if (jobs->sent[slot])
			in_queue += jobs->sent[slot]->queue == job->queue;
		else
			free_slot = slot;
	}
	return in_queue < job->max_in_queue ? free_slot : -1;
}

void jobs_send(struct jobs *jobs)
{
	struct job **link = &jobs->queued;
	int fds[CHANNEL_MAX_FDS];

	if (*link)
		jobs_start(jobs);
	while (*link && jobs->channel < 0)
		fail_job(jobs, dequeue(jobs, link));
	for (size_t running = *link ? count_running(jobs) : 0; *link && running < MAX_RUNNING;) {
		struct job *job = *link;
		int slot = find_slot(jobs, job);

		memset(fds, -1, sizeof(fds));
		if (slot < 0 || !jobs->options.prepare(jobs->options.ctx, job, fds)) {
			if (slot >= 0)
				jobs_respawn(jobs);
			link = &job->next;
			continue;
		}
		dequeue(jobs, link);
		job->request.slot = slot;
		job->sent = now_ns();
		if (channel_send(jobs->channel, &job->request,
				 sizeof(job->request) + strlen(job->request.path) + 1, fds,
				 CHANNEL_MAX_FDS, MSG_DONTWAIT)) {
			fail_job(jobs, job);
			continue;
		}
		jobs->sent[slot] = job;
		running++;
	}
}

static bool is_overdue(const struct jobs *jobs, uint64_t since)
{
	return since && now_ns() - since >= jobs->options.patience_ns;
}

static bool has_overdue(const struct jobs *jobs)
{
	for (size_t slot = 0; slot < OPENER_MAX_REQUESTS; slot++)
		if (jobs->sent[slot] && is_overdue(jobs, jobs->sent[slot]->sent))
			return true;
	return is_overdue(jobs, jobs->spawn_asked);
}

/* An opener that only waits for a file system still answers pings, and a new one would wait too. */
static void check_opener(struct jobs *jobs)
{
	const struct request ping = { REQUEST_PING };

	if (now_ns() < jobs->next_ping || !has_overdue(jobs))
		return;
	jobs->next_ping = now_ns() + jobs->options.patience_ns;
	if (jobs->pings++ < MAX_MISSED_PINGS) {
		channel_send(jobs->channel, &ping, sizeof(ping), NULL, 0, MSG_DONTWAIT);
		return;
	}
	notice("the process that opens files for the symbolizer does not answer, and is replaced");
	stop_opener(jobs);
}

void jobs_receive(struct jobs *jobs)
{
	union request_buffer buffer;
	const struct request *reply = &buffer.request;
	ssize_t got = 0;
	int fd;

	while (jobs->channel >= 0 && (got = channel_receive(jobs->channel, &buffer, sizeof(buffer),
							    &fd, 1, MSG_DONTWAIT)) > 0) {
		struct job *job = NULL;

		jobs->pings = 0;
		if (reply->kind == REQUEST_PING)
			continue;
		if (reply->kind == REQUEST_SPAWNED) {
			jobs->spawn_asked = 0;
		} else {
			job = jobs->sent[reply->slot];
			jobs->sent[reply->slot] = NULL;
		}
		finish(jobs, job, reply, fd);
	}
	if (got == -EPIPE)
		stop_opener(jobs);
	check_opener(jobs);
	reap(jobs);
}

bool jobs_are_busy(const struct jobs *jobs)
{
	return count_running(jobs) ||
	       (jobs->spawn_asked && now_ns() - jobs->spawn_asked < jobs->options.patience_ns);
}

bool jobs_are_unfinished(const struct jobs *jobs)
{
	return jobs->queued || jobs->former >= 0 || jobs_are_busy(jobs) || has_overdue(jobs);
}

uint64_t jobs_cpu_ns(struct jobs *jobs)
{
	return process_clock_read(&jobs->clock);
}
