// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "export/admission.h"

#include <stdlib.h>
#include <string.h>

#define ADMISSION_SECONDS 30
#define MAX_CANDIDATES 2048
/* When there is no room, a flood of names with a sample each must not keep a hog out. */
#define MAX_BUSY_CANDIDATES (2 * MAX_CANDIDATES)
#define BUSY_SAMPLES 4

struct series_candidate {
	double since, samples;
	char labels[];
};

static bool has_labels(const void *candidate, const void *labels)
{
	return !strcmp(((const struct series_candidate *)candidate)->labels, labels);
}

bool admission_passes(struct admission *admission, const char *labels, double samples, double now,
		      double per_minute)
{
	size_t length = strlen(labels),
	       room = samples < BUSY_SAMPLES ? MAX_CANDIDATES : MAX_BUSY_CANDIDATES;
	uint64_t hash = hash_bytes(labels, length, 0);
	struct series_candidate *candidate =
		hashset_find(&admission->candidates, hash, has_labels, labels);

	if (!candidate) {
		if (admission->candidates.count < room)
			candidate = hashset_get(&admission->candidates, hash, has_labels, labels,
						sizeof(*candidate) + length + 1);
		if (candidate) {
			candidate->since = now;
			memcpy(candidate->labels, labels, length + 1);
		}
		return false;
	}
	/* Its first samples are of the time before. */
	if (now > candidate->since)
		candidate->samples += samples;
	return now - candidate->since >= ADMISSION_SECONDS &&
	       candidate->samples * 60 >= per_minute * (now - candidate->since);
}

static bool keep_young(void *candidate, void *now)
{
	if (*(double *)now - ((struct series_candidate *)candidate)->since < ADMISSION_SECONDS)
		return true;
	free(candidate);
	return false;
}

void admission_expire(struct admission *admission, double now)
{
	hashset_filter(&admission->candidates, keep_young, &now);
}

void admission_release(struct admission *admission)
{
	hashset_clear(&admission->candidates, free);
}
