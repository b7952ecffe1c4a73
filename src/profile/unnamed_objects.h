/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The objects of a dump that have unnamed code. All zero is none. */
#pragma once

#include "model/unnamed.h"
#include "util/hashset.h"

#define MAX_UNNAMED_OBJECTS 512

struct unnamed_object {
	const struct text *dso, *path;
	char build_id[2 * MAX_BUILD_ID + 1]; /* in hexadecimal; empty if unknown */
	bool by_file_offset;
	double samples[UNNAMED_CAUSES];
	struct hashset addresses; /* that keys show; see unnamed_address() */
	bool shows_more;	  /* than .addresses has */
};

struct unnamed_objects {
	struct hashset set;
	size_t addresses;
	bool incomplete; /* an object found no room, so any row may be its own */
};

/* An item of .addresses is no pointer, but an address with its bits inverted. */
static inline uint64_t unnamed_address(const void *item)
{
	return ~(uintptr_t)item;
}

/* The one with the name, build id and .by_file_offset of @like, added if need be; or NULL. */
struct unnamed_object *unnamed_objects_get(struct unnamed_objects *objects,
					   const struct unnamed_object *like);

void unnamed_objects_add(struct unnamed_objects *objects, const struct unnamed_code *code,
			 uint64_t samples);
void unnamed_objects_merge(struct unnamed_objects *into, const struct unnamed_objects *from);

/* Multiplies the samples, and drops the objects that have less than one left. */
void unnamed_objects_decay(struct unnamed_objects *objects, double factor);
void unnamed_objects_clear(struct unnamed_objects *objects);

/* Whether another object of its name shows @address or, if that is NULL, any address. */
bool unnamed_objects_clash(const struct unnamed_objects *objects,
			   const struct unnamed_object *object, const uint64_t *address);
