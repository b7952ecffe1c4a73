// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Whatever the file, the reader keeps the promises of struct sink. */
#include <assert.h>
#include <string.h>

#include "collect/perfdata/perfdata.h"
#include "input.h"
#include "util/hashset.h"

struct seen {
	unsigned int events;
	uint64_t time;
	uint64_t hash; /* of all that was pointed to, so that the sanitizer sees it read */
};

static void touch(struct seen *seen, const char *text)
{
	if (text)
		seen->hash = hash_bytes(text, strlen(text), seen->hash);
}

static int on_event(void *ctx, const struct event *event)
{
	struct seen *seen = ctx;

	assert(event->name.escaped[0] && strlen(event->name.escaped) < sizeof(event->name.escaped));
	return (int)seen->events++;
}

static void on_sideband(void *ctx, const struct sideband *record)
{
	struct seen *seen = ctx;

	assert(record->time >= seen->time && record->mapping.build_id_size <= MAX_BUILD_ID);
	seen->time = record->time;
	touch(seen, raw_bytes(record->name));
}

static void on_sample(void *ctx, const struct sample *sample)
{
	struct seen *seen = ctx;

	assert(sample->event < seen->events && sample->samples);
	touch(seen, raw_bytes(sample->cgroup));
	for (unsigned int i = 0; i < sample->kernel_depth + sample->user_depth; i++)
		seen->hash += sample->stack[i];
}

static void on_count(void *ctx, unsigned int event, enum counter counter, uint64_t amount)
{
	assert(event < ((struct seen *)ctx)->events);
}

static void on_settle(void *ctx, uint64_t time)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct input_file input = { open_input(data, size), "input",
					  .needs = size % 5 ? ~0U : 0, .weigh = true };
	struct seen seen = { 0 };
	const struct sink sink = { &seen, on_event, on_sideband, on_sample, on_count, on_settle };
	struct perfdata *perfdata = NULL;
	struct error err = { 0 };

	if (perfdata_new(&input, &perfdata, &err) || perfdata_read(perfdata, &sink, &err))
		assert(err.text[0]);
	perfdata_free(perfdata);
	close(input.fd);
	return 0;
}
