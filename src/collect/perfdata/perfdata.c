// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * perf empties one CPU's ring after another, so a sample can precede the record of the mapping
 * that it hit. It marks the end of each such round, and nothing is late by more than one.
 *
 * A scout therefore runs a round ahead and gathers all but the samples. A follower then reads the
 * same bytes again for the samples alone, so none is stored; only from a pipe must they be kept.
 */
#include "collect/perfdata/perfdata.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "collect/perfdata/header.h"
#include "collect/perfdata/names.h"
#include "collect/perfdata/samples.h"
#include "collect/perfdata/warnings.h"
#include "collect/spe/recording.h"
#include "util/buffer.h"
#include "util/progress.h"

/* Short rounds are joined, which also forgives a record that is later than perf promises. */
#define MIN_ROUND_BYTES (1U << 20)

#define MAX_TRACING_BYTES (64U << 20)
#define MAX_PIPED_SPE_BYTES (1U << 30)

/* A round that would hold more than this is ended by force. */
static const struct round_limit {
	size_t kept_bytes, sideband_count;
} unmarked_limit = { 6U << 20, 1U << 15 }, marked_limit = { 128U << 20, 1U << 20 };

struct round {
	uint64_t samples; /* a stretch of SPE data counts as one */
	uint64_t spe_bytes;
	uint64_t newest_sideband;
	bool last;
	struct buffer kept; /* from a pipe: the sample records and the SPE data */
};

struct perfdata {
	const struct input_file *input;
	struct file_layout layout;
	struct metadata metadata;
	struct samples samples;
	struct spe_recording *spe;
	struct record_stream scout, follower;
	struct round current, next;
	bool marks_rounds;
	struct progress progress;
	uint64_t shown; /* how far the scout had read when progress was last shown */
};

static bool is_pipe(const struct perfdata *perfdata)
{
	return !perfdata->layout.extents[0].seekable;
}

static int read_failed(struct perfdata *perfdata, const struct record_stream *stream, int code,
		       const char *damage, struct error *err)
{
	char where[256];

	snprintf(where, sizeof(where), "%s, near byte %" PRIu64, stream->damage ?: damage,
		 stream_offset(stream));
	return perfdata_fail(perfdata->input, code, where, err);
}

static void show_progress(struct perfdata *perfdata)
{
	uint64_t done = perfdata->shown = perfdata->scout.total;

	progress_update(&perfdata->progress,
			is_pipe(perfdata) ? done : (done + perfdata->follower.total) / 2);
}

static int scout_sample(struct perfdata *perfdata, struct round *round, const struct record *record)
{
	round->samples++;
	perfdata->metadata.samples++;
	if (perfdata->scout.total != perfdata->shown)
		show_progress(perfdata);
	return is_pipe(perfdata) ? buffer_add(&round->kept, record->bytes, record->header.size) : 0;
}

/* The samples of a file are only counted here. Returns the bytes of those that it passed. */
static size_t skip_samples(struct perfdata *perfdata, struct round *round, size_t size)
{
	size_t count = stream_skip_samples(&perfdata->scout, size);

	round->samples += count;
	perfdata->metadata.samples += count;
	return count * size;
}

static int scout_tracing_data(struct perfdata *perfdata)
{
	struct buffer data = { 0 };
	const char *piece;
	ssize_t got = 0;

	while (!got && data.size < MAX_TRACING_BYTES &&
	       (got = stream_payload(&perfdata->scout, &piece)) > 0)
		got = buffer_add(&data, piece, got);
	if (data.size)
		tracepoints_read(&perfdata->metadata.events,
				 (struct cursor){ data.bytes, data.size });
	buffer_release(&data);
	return (int)got;
}

static bool is_spe_data(const struct perfdata *perfdata, const struct record *record)
{
	return record->header.type == RECORD_AUXTRACE && spe_recording_is_present(perfdata->spe);
}

/* What is kept is the record, the size of the data that really came, and that data. */
static int scout_spe_data(struct perfdata *perfdata, struct round *round,
			  const struct record *record)
{
	size_t size_at = round->kept.size + record->header.size;
	int result = scout_sample(perfdata, round, record);
	uint64_t size = 0;
	const char *piece;
	ssize_t got = 0;

	round->spe_bytes += perfdata->scout.to_skip;
	if (result || !is_pipe(perfdata))
		return result;
	result = buffer_add(&round->kept, &size, sizeof(size));
	while (!result && (got = stream_payload(&perfdata->scout, &piece)) > 0) {
		size += got;
		result = size > MAX_PIPED_SPE_BYTES ? -EFBIG : buffer_add(&round->kept, piece, got);
		memcpy(round->kept.bytes + size_at, &size, sizeof(size));
	}
	return result ?: (int)got;
}

static int scout_record(struct perfdata *perfdata, struct round *round, const struct record *record)
{
	int result;

	if (record->header.type == PERF_RECORD_SAMPLE)
		return scout_sample(perfdata, round, record);
	result = spe_recording_note(perfdata->spe, record);
	if (result || is_spe_data(perfdata, record))
		return result ?: scout_spe_data(perfdata, round, record);
	if (record->header.type == RECORD_TRACING_DATA)
		return scout_tracing_data(perfdata);
	if (record->header.type == RECORD_CALLCHAIN_DEFERRED &&
	    (perfdata->input->needs & NEED_STACK))
		return deferred_add_chain(&perfdata->samples.deferred, record);
	return metadata_record(&perfdata->metadata, record);
}

/* Returns 1 if another round follows, 0 at the end, or -errno. */
static int scout_records(struct perfdata *perfdata, struct round *round)
{
	struct metadata *metadata = &perfdata->metadata;
	uint64_t bytes = 0, sideband_before = metadata->sideband_count;
	/* The files of a directory cover the same time, so they make a single round. */
	bool divisible = perfdata->layout.count == 1;
	struct record record;
	int result;

	while ((result = stream_next(&perfdata->scout, &record)) > 0) {
		const struct round_limit *limit;

		bytes += record.header.size;
		result = scout_record(perfdata, round, &record);
		if (result)
			return result;
		if (record.header.type == PERF_RECORD_SAMPLE && !is_pipe(perfdata))
			bytes += skip_samples(perfdata, round, record.header.size);
		if (record.header.type == RECORD_FINISHED_ROUND) {
			perfdata->marks_rounds = true;
			if (divisible && bytes + round->spe_bytes >= MIN_ROUND_BYTES)
				return 1;
		}
		limit = perfdata->marks_rounds ? &marked_limit : &unmarked_limit;
		if (divisible &&
		    (round->kept.size >= limit->kept_bytes ||
		     metadata->sideband_count - sideband_before >= limit->sideband_count))
			return 1;
	}
	return result;
}

static int scout(struct perfdata *perfdata, struct round *round, struct error *err)
{
	int result;

	round->samples = round->spe_bytes = round->kept.size = 0;
	result = scout_records(perfdata, round);
	if (result == -EBADMSG && perfdata->scout.damage && stream_at_header(&perfdata->scout)) {
		perfdata->layout.excess_at = stream_offset(&perfdata->scout);
		result = 0;
	}
	/* What a killed writer or a crash leaves at the end need not be records. */
	if (result == -EBADMSG && perfdata->layout.unfinished)
		result = 0;
	if (result < 0)
		return read_failed(perfdata, &perfdata->scout, result,
				   "a record is too short for its type", err);
	round->last = !result;
	round->newest_sideband = perfdata->metadata.newest;
	show_progress(perfdata);
	return 0;
}

static int follow_kept(struct perfdata *perfdata, const struct round *round)
{
	int result = 0;

	for (size_t at = 0; !result && at < round->kept.size;) {
		struct record record = record_at(round->kept.bytes + at);
		uint64_t size;

		at += record.header.size;
		if (record.header.type == PERF_RECORD_SAMPLE) {
			result = samples_add(&perfdata->samples, &record);
			continue;
		}
		size = load_u64(round->kept.bytes + at);
		spe_recording_begin(perfdata->spe, &record);
		result = spe_recording_add(perfdata->spe, round->kept.bytes + at + sizeof(size),
					   size);
		spe_recording_end(perfdata->spe);
		at += sizeof(size) + size;
	}
	return result;
}

static int follow_spe_data(struct perfdata *perfdata, const struct record *record)
{
	const char *piece;
	ssize_t got = 0;

	spe_recording_begin(perfdata->spe, record);
	while (!got && (got = stream_payload(&perfdata->follower, &piece)) > 0) {
		got = spe_recording_add(perfdata->spe, piece, got);
		show_progress(perfdata);
	}
	spe_recording_end(perfdata->spe);
	return (int)got;
}

static int follow_file(struct perfdata *perfdata, const struct round *round)
{
	for (uint64_t left = round->samples; left;) {
		struct record record;
		int result = stream_next(&perfdata->follower, &record);

		if (result <= 0)
			return result ?: -ESTALE; /* the file shrank behind the scout */
		if (record.header.type == PERF_RECORD_SAMPLE)
			result = samples_add(&perfdata->samples, &record);
		else if (is_spe_data(perfdata, &record))
			result = follow_spe_data(perfdata, &record);
		else
			continue;
		if (result)
			return result;
		if (!(--left % 4096))
			show_progress(perfdata);
	}
	return 0;
}

static int follow(struct perfdata *perfdata, const struct sink *sink, struct error *err)
{
	const struct round *round = &perfdata->current;
	struct timeline *timeline = perfdata->metadata.timeline;
	int result = samples_declare(&perfdata->samples, sink);
	uint64_t held;

	timeline_begin_round(timeline, sink);
	if (!result)
		result = is_pipe(perfdata) ? follow_kept(perfdata, round) :
					     follow_file(perfdata, round);
	if (result)
		return read_failed(perfdata,
				   is_pipe(perfdata) ? &perfdata->scout : &perfdata->follower,
				   result, "a sample is shorter than its event's fields", err);
	held = deferred_end_round(&perfdata->samples.deferred, timeline, round->last);
	/* An AUX buffer is copied when it is half full, so its samples may be of any age. */
	if (spe_recording_is_present(perfdata->spe))
		held = 0;
	if (!round->last)
		timeline_end_round(timeline, round->newest_sideband, held);
	return 0;
}

static int start(struct perfdata *perfdata, struct error *err)
{
	const struct input_file *input = perfdata->input;
	struct file_layout *layout = &perfdata->layout;
	int result;

	if (metadata_init(&perfdata->metadata) ||
	    spe_recording_new(&perfdata->samples, &perfdata->spe))
		return fail_memory(err);
	result = layout_open(layout, input, &perfdata->metadata, err);
	if (result)
		return result;
	if (stream_open(&perfdata->scout, layout->extents, layout->count) ||
	    stream_open(&perfdata->follower, layout->extents, layout->count))
		return fail_memory(err);
	progress_start(&perfdata->progress, input->name, layout->data_size);
	result = scout(perfdata, &perfdata->next, err);
	if (result)
		return result;
	if (!perfdata->metadata.events.count)
		return perfdata_fail(input, perfdata->metadata.samples ? -EBADMSG : -ENODATA,
				     "it has samples but describes no event", err);
	if (input->needs & NEED_TIME)
		timeline_keep_apart(perfdata->metadata.timeline);
	perfdata->metadata.recording.timed = perfdata->metadata.events.timed;
	perfdata->metadata.recording.wall_offset = perfdata->metadata.wall_offset;
	if ((input->since_ns || input->until_ns) && !perfdata->metadata.wall_offset)
		return fail(err, -EINVAL,
			    "%s does not say when it was recorded; leave out --since and --until%s",
			    input->name,
			    spe_recording_is_present(perfdata->spe) ?
				    "" :
				    ", or record with -k monotonic");
	return 0;
}

int perfdata_new(const struct input_file *input, struct perfdata **out, struct error *err)
{
	struct perfdata *perfdata = calloc(1, sizeof(*perfdata));
	int result;

	if (!perfdata)
		return fail_memory(err);
	perfdata->input = perfdata->samples.input = input;
	perfdata->samples.metadata = &perfdata->metadata;
	perfdata->layout.own_fd = -1;
	result = start(perfdata, err);
	if (result) {
		perfdata_free(perfdata);
		return result;
	}
	*out = perfdata;
	return 0;
}

void perfdata_free(struct perfdata *perfdata)
{
	if (!perfdata)
		return;
	progress_end(&perfdata->progress);
	buffer_release(&perfdata->current.kept);
	buffer_release(&perfdata->next.kept);
	stream_close(&perfdata->scout);
	stream_close(&perfdata->follower);
	layout_close(&perfdata->layout);
	spe_recording_free(perfdata->spe);
	deferred_release(&perfdata->samples.deferred);
	metadata_release(&perfdata->metadata);
	free(perfdata);
}

static int list_events(struct metadata *metadata)
{
	struct recording *recording = &metadata->recording;

	recording->events = calloc(metadata->events.count, sizeof(*recording->events));
	if (!recording->events)
		return -ENOMEM;
	for (size_t i = 0; i < metadata->events.count; i++) {
		const struct recorded_event *event = metadata->events.list[i];
		bool wanted = event->sampled;

		for (size_t known = 0; wanted && known < recording->event_count; known++)
			wanted = recording->events[known] != event->number;
		if (wanted)
			recording->events[recording->event_count++] = event->number;
	}
	return 0;
}

static void finish(struct perfdata *perfdata, const struct sink *sink)
{
	const struct samples *samples = &perfdata->samples;
	struct metadata *metadata = &perfdata->metadata;

	timeline_finish(metadata->timeline);
	metadata->events.list[0]->counters[COUNTER_RECORDING] += samples->orphans;
	metadata_count(metadata, sink);
	metadata->recording.seconds = (double)(samples->last - samples->first) / NS_PER_SECOND;
	if (metadata->wall_offset && samples->last)
		metadata->recording.end_ns = samples->last + metadata->wall_offset;
	progress_end(&perfdata->progress);
	warn_of_gaps(samples, &perfdata->layout, perfdata->scout.cut);
	spe_recording_note_gaps(perfdata->spe);
	warn_of_missing_fields(samples, spe_recording_is_present(perfdata->spe));
}

int perfdata_read(struct perfdata *perfdata, const struct sink *sink, struct error *err)
{
	do {
		struct round spare = perfdata->current;
		int result = 0;

		perfdata->current = perfdata->next;
		perfdata->next = spare;
		if (!perfdata->current.last)
			result = scout(perfdata, &perfdata->next, err);
		result = result ?: follow(perfdata, sink, err);
		if (result)
			return result;
	} while (!perfdata->current.last);
	finish(perfdata, sink);
	return list_events(&perfdata->metadata) ? fail_memory(err) : 0;
}

const struct recording *perfdata_recording(const struct perfdata *perfdata)
{
	return &perfdata->metadata.recording;
}
