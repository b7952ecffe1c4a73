/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Turns the SPE data of a perf.data file into samples of two events that it adds to the file's. */
#pragma once

#include "collect/perfdata/samples.h"

struct spe_recording;

/* Keeps the pointer. 0 or -ENOMEM. */
int spe_recording_new(struct samples *samples, struct spe_recording **out);
void spe_recording_free(struct spe_recording *spe);

/* Takes every record but the samples, ahead of the data. 0, -EFBIG or -ENOMEM. */
int spe_recording_note(struct spe_recording *spe, const struct record *record);

/* Whether the records so far have described SPE data in a version that we know. */
bool spe_recording_is_present(const struct spe_recording *spe);

/* For each RECORD_AUXTRACE: begin, add the data that trails it in any pieces, and end. */
void spe_recording_begin(struct spe_recording *spe, const struct record *record);
int spe_recording_add(struct spe_recording *spe, const char *bytes, size_t size);
void spe_recording_end(struct spe_recording *spe);

/* Tells the user what the samples lacked. */
void spe_recording_note_gaps(const struct spe_recording *spe);
