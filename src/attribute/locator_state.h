/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* All that is known of address spaces and their code. For the files of this folder only. */
#pragma once

#include "attribute/jobs.h"
#include "attribute/kernel.h"
#include "attribute/symbolizer.h"
#include "track/owners.h"
#include "track/tracker.h"
#include "util/error.h"

struct locator {
	const struct resolver_options *options;
	struct tracker tracker;
	struct owners owners;
	struct build_ids build_ids;
	struct objects objects;
	struct kernel *kernel;
	struct jobs *jobs;
	struct symbolizer symbolizer;
	int epoll_fd;
	uint64_t round;	  /* counts the drains */
	uint64_t scan_ns; /* our CPU time in taking in the maps that the opener read */
	int source_fd;	  /* the last reply to REQUEST_SOURCE, or NOT_YET */
	int64_t source_number;
	struct buffer unnamed; /* struct unnamed_code, of the latest sample */
	/* So many bytes before and from that sample's IP have its keys; 0 if that is unknown. */
	uint64_t same_before, same_after;
	unsigned int advised;	  /* a bit for each runtime */
	bool lacks_inline_frames; /* and the user was told */
	bool lacks_split_dwarf;	  /* likewise */
	uint64_t said_partial;	  /* when it was last said that a process lacks mappings */
	bool waiting;	 /* something that was asked for has yet to come; the caller clears it */
	bool progressed; /* something has come; likewise */
	bool lacks_map;	 /* a map that is yet to be written may name the code; likewise */
	bool has_news;	 /* see resolver_take_news() */
};

static inline const struct answer *locator_ask(struct locator *locator, struct object *object,
					       struct question question)
{
	const struct answer *answer = objects_ask(&locator->objects, object, question);

	locator->waiting |= answer->status == NOT_YET;
	return answer;
}

static inline const struct answer *locator_ask_at(struct locator *locator,
						  const struct location *location, enum topic topic)
{
	return locator_ask(locator, location->object,
			   (struct question){ location->address, topic });
}
