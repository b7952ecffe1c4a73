// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* A bounded queue of dumps, and the thread that alone waits for the file. */
#include "log/writer.h"

#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "log/target.h"

/* The queue is full once it exceeds both. */
#define QUEUE_DUMPS 8
#define QUEUE_BYTES (4 << 20)
/* A reader that takes nothing for this long is kept only the newest dump. */
#define STALL_NS NS_PER_SECOND
#define LATE_NS (2 * NS_PER_SECOND)
#define REPORT_NS (60 * NS_PER_SECOND)
#define SOLE_DUMP_PATIENCE_NS (30 * NS_PER_SECOND)
#define GLANCE_NS (50 * NS_PER_MS)
#define THREAD_STACK_BYTES (256 << 10)

struct queued_dump {
	struct queued_dump *next;
	char *bytes;
	size_t size;
	uint64_t put_ns;
};

struct writer {
	struct log_file file; /* the thread's, once that runs */
	pthread_t thread;
	bool started;

	pthread_mutex_t lock; /* guards the rest, and is never held across input or output */
	pthread_cond_t changed;
	struct queued_dump *first, *last;
	size_t queued, queued_bytes;
	bool writing, reopen, closing;
	uint64_t offered, dropped;
	uint64_t writing_put_ns; /* when the dump that is being written was queued */
	uint64_t late_reported_ns;
	uint64_t finished_ns;		/* when the thread was last done with a dump */
	uint64_t reported, reported_ns; /* the drops that the user knows of, and since when */
	bool failing;			/* the latest dump to meet its fate was dropped */
	bool owes_recovery;		/* the user was told of trouble, but not yet of its end */
	struct error cause;		/* of the latest drop */
};

static struct queued_dump *dequeue(struct writer *writer)
{
	struct queued_dump *dump = writer->first;

	writer->first = dump->next;
	writer->queued--;
	writer->queued_bytes -= dump->size;
	return dump;
}

static void queued_free(struct queued_dump *dump)
{
	free(dump->bytes);
	free(dump);
}

static void count_drop(struct writer *writer, const struct error *cause)
{
	writer->dropped++;
	writer->failing = true;
	writer->cause = *cause;
}

/* Standard error may be the very pipe that is blocked. */
static bool can_report(void)
{
	return poll(&(struct pollfd){ STDERR_FILENO, POLLOUT }, 1, 0) == 1;
}

static bool is_late(const struct writer *writer)
{
	if (!writer->writing && !writer->first)
		return false;
	return now_ns() - (writer->writing ? writer->writing_put_ns : writer->first->put_ns) >
	       LATE_NS;
}

/* Unlocks, then tells of drops and of dumps that wait, at most once a minute, and of their end. */
static void unlock_and_report(struct writer *writer)
{
	bool due = writer->dropped > writer->reported &&
		   (!writer->reported || now_ns() - writer->reported_ns >= REPORT_NS);
	bool late = is_late(writer);
	bool late_due =
		late && !writer->failing &&
		(!writer->late_reported_ns || now_ns() - writer->late_reported_ns >= REPORT_NS);
	bool recovered = writer->owes_recovery && !writer->failing && !late;
	struct error report;

	if ((!due && !late_due && !recovered) || !can_report()) {
		pthread_mutex_unlock(&writer->lock);
		return;
	}
	if (recovered)
		error_format(&report, false,
			     "writing to %s resumed; dumps dropped so far: %" PRIu64,
			     target_name(&writer->file.target), writer->dropped);
	else if (!due)
		error_format(
			&report, false,
			"%s is held up by its reader, a lease or the disk. Sampling goes on; dumps waiting: %zu",
			target_name(&writer->file.target), writer->queued + writer->writing);
	else
		error_format(&report, false, "%s. Sampling goes on; dumps dropped so far: %" PRIu64,
			     writer->cause.text, writer->dropped);
	writer->owes_recovery = writer->failing || late;
	if (late)
		writer->late_reported_ns = now_ns();
	if (due || recovered) {
		writer->reported = writer->dropped;
		writer->reported_ns = now_ns();
	}
	pthread_mutex_unlock(&writer->lock);
	notice_error(&report);
}

static void *write_dumps(void *data)
{
	struct writer *writer = data;

	pthread_mutex_lock(&writer->lock);
	while (writer->first || !writer->closing) {
		bool reopen = writer->reopen;
		struct queued_dump *dump;
		struct error err;
		int ret;

		if (!writer->first) {
			pthread_cond_wait(&writer->changed, &writer->lock);
			continue;
		}
		dump = dequeue(writer);
		writer->reopen = false;
		writer->writing = true;
		writer->writing_put_ns = dump->put_ns;
		pthread_mutex_unlock(&writer->lock);

		/* A FIFO's reader would take the close for the end. */
		if (reopen && writer->file.target.regular)
			writer->file.reopen = true;
		ret = log_file_append(&writer->file, dump->bytes, dump->size, &err);
		queued_free(dump);

		pthread_mutex_lock(&writer->lock);
		writer->writing = writer->failing = false;
		writer->finished_ns = now_ns();
		if (ret)
			count_drop(writer, &err);
		pthread_cond_broadcast(&writer->changed);
		unlock_and_report(writer);
		pthread_mutex_lock(&writer->lock);
	}
	pthread_mutex_unlock(&writer->lock);
	return NULL;
}

static void writer_free(struct writer *writer)
{
	log_file_release(&writer->file);
	pthread_cond_destroy(&writer->changed);
	pthread_mutex_destroy(&writer->lock);
	free(writer);
}

int writer_new(const struct writer_options *options, struct writer **out, struct error *err)
{
	struct writer *writer = calloc(1, sizeof(*writer));
	int ret;

	if (!writer)
		return fail_memory(err);
	pthread_mutex_init(&writer->lock, NULL);
	pthread_cond_init(&writer->changed, NULL);
	ret = log_file_open(&writer->file, options, err);
	if (ret) {
		writer_free(writer);
		return ret;
	}
	*out = writer;
	return 0;
}

static int start_thread(struct writer *writer, struct error *err)
{
	pthread_attr_t attributes;

	if (writer->started)
		return 0;
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_BYTES);
	errno = pthread_create(&writer->thread, &attributes, write_dumps, writer);
	writer->started = !errno;
	pthread_attr_destroy(&attributes);
	return writer->started ?
		       0 :
		       fail(err, -EAGAIN,
			    "cannot start the thread that writes: %m; raise the limit on tasks or memory");
}

/* The oldest dumps give way, so that whenever the reader returns it gets the newest. */
static void drop_oldest(struct writer *writer)
{
	uint64_t since = writer->file.target.waiting_since;
	bool stalled = since && now_ns() - since > STALL_NS;
	struct error cause;

	while (writer->first->next &&
	       (stalled || (writer->queued > QUEUE_DUMPS && writer->queued_bytes > QUEUE_BYTES))) {
		queued_free(dequeue(writer));
		error_format(&cause, false, "%s is %s", target_name(&writer->file.target),
			     stalled ? "blocked; its reader takes nothing" :
				       "too slow; lengthen --interval or lower --top");
		count_drop(writer, &cause);
	}
}

void writer_put(struct writer *writer, char *bytes, size_t size)
{
	struct queued_dump *dump = bytes ? malloc(sizeof(*dump)) : NULL;
	struct error err;
	int ret = dump ? start_thread(writer, &err) : fail_memory(&err);

	pthread_mutex_lock(&writer->lock);
	writer->offered++;
	if (ret) {
		count_drop(writer, &err);
		free(bytes);
		free(dump);
	} else {
		*dump = (struct queued_dump){ NULL, bytes, size, now_ns() };
		*(writer->first ? &writer->last->next : &writer->first) = dump;
		writer->last = dump;
		writer->queued++;
		writer->queued_bytes += size;
		drop_oldest(writer);
		pthread_cond_broadcast(&writer->changed);
	}
	unlock_and_report(writer);
}

void writer_reopen(struct writer *writer)
{
	pthread_mutex_lock(&writer->lock);
	writer->reopen = true;
	pthread_mutex_unlock(&writer->lock);
}

struct writer_status writer_status(struct writer *writer)
{
	struct writer_status status;

	pthread_mutex_lock(&writer->lock);
	status = (struct writer_status){ writer->dropped, writer->queued + writer->writing,
					 is_late(writer) };
	pthread_mutex_unlock(&writer->lock);
	return status;
}

/* Takes the SIGTERM that ended the run, if one did, so that a further one can be told from it. */
static bool take_termination(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	return sigtimedwait(&set, NULL, &(struct timespec){ 0 }) > 0;
}

/* Waits for the queue to empty, as long as something moves. False if it did not. */
static bool flush(struct writer *writer)
{
	uint64_t patience = writer->offered == 1 ? SOLE_DUMP_PATIENCE_NS : PATIENCE_NS;
	uint64_t start = now_ns();

	/* Unless a program ended the run, somebody is reading in a pager, and can press Ctrl-C. */
	if (!take_termination() && isatty(STDERR_FILENO))
		patience = UINT64_MAX;
	while (writer->first || writer->writing) {
		uint64_t since = writer->file.target.waiting_since, now = now_ns();
		uint64_t moved = MAX(start, MAX(since, writer->finished_ns));
		struct timespec until = timespec_of(now + GLANCE_NS);

		if (now - moved > patience || (now - start > STALL_NS && stop_is_pending()))
			return false;
		pthread_cond_clockwait(&writer->changed, &writer->lock, CLOCK_MONOTONIC, &until);
	}
	return true;
}

int writer_close(struct writer *writer, struct error *err)
{
	bool flushed;
	int ret = 0;

	if (!writer)
		return 0;
	pthread_mutex_lock(&writer->lock);
	writer->closing = true;
	pthread_cond_broadcast(&writer->changed);
	flushed = flush(writer);
	if (!flushed) {
		writer->dropped += writer->queued + writer->writing;
		while (writer->first)
			queued_free(dequeue(writer));
		error_format(&writer->cause, false, "%s is blocked; gave up waiting for it",
			     target_name(&writer->file.target));
	}
	if (!flushed || writer->failing)
		ret = fail(err, -EIO,
			   "%s. Dumps dropped: %" PRIu64 " of %" PRIu64 ", the last among them",
			   writer->cause.text, writer->dropped, writer->offered);
	pthread_mutex_unlock(&writer->lock);
	/* Nothing can call a thread back from a write. It keeps the writer until we exit. */
	if (!flushed) {
		pthread_detach(writer->thread);
		return ret;
	}
	if (writer->started)
		pthread_join(writer->thread, NULL);
	if (!ret && writer->dropped > writer->reported && can_report())
		notice("%s. Dumps dropped: %" PRIu64 " of %" PRIu64, writer->cause.text,
		       writer->dropped, writer->offered);
	writer_free(writer);
	return ret;
}
