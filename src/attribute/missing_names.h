/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds out why code has no name, and what the user could do about it. */
#pragma once

#include "attribute/locator_state.h"

enum missing_use {
	MISSING_SAMPLED = BIT(0), /* it is where the sample fell */
	MISSING_SHOWN = BIT(1),	  /* a key gives the location's address */
};

/* Whether @answer, to TOPIC_NAME and perhaps NULL, is no more than an object and an address. */
static inline bool name_is_missing(const struct answer *answer)
{
	return !answer || answer->status || answer->flags & ANSWER_NAMELESS;
}

/* Adds to the sample's .unnamed, which lasts until the next sample. @use is enum missing_use. */
void missing_name_note(struct locator *locator, struct sample *sample,
		       const struct location *location, const struct answer *answer,
		       unsigned int use);

/* Adds what missing_name_note() has added to an earlier sample. */
void missing_name_add(struct locator *locator, struct sample *sample,
		      const struct unnamed_code *code);

/* For a sample that is delivered. Says once for each runtime which switch would name its code. */
void missing_names_advise(struct locator *locator, const struct sample *sample);
