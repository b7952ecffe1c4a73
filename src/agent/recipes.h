/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The recipes that BPF holds, by process, so that they can go when their code does. */
#pragma once

#include "attribute/resolver.h"
#include "collect/bpf/sampler.h"

struct recipes;

/* Both must outlive it. */
int recipes_new(struct sampler *sampler, struct resolver *resolver, struct recipes **out);
void recipes_free(struct recipes *recipes);

/* Notes a sample with SAMPLE_NO_RECIPE. */
void recipes_want(struct recipes *recipes, const struct sample *sample);

/*
 * Asks for the wanted ones and hands them to BPF: the hottest first, for a bounded time. One for
 * which the resolver has no answer yet stays wanted, so call this also when answers have come.
 * Returns whether any was wanted.
 */
bool recipes_learn(struct recipes *recipes);

/* Drops those that an exec, an exit or a new mapping has outdated. */
void recipes_follow(struct recipes *recipes, const struct sideband *record);

/* After a drain: drops those that were learnt after their process's exit, or whose exit was lost.
 */
void recipes_settle(struct recipes *recipes);
