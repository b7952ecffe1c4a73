/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The recipes that BPF holds, by process, so that they can go when their code does. */
#pragma once

#include "collect/bpf/program.h"
#include "collect/sink.h"

struct recipes;

int recipes_new(struct program *program, struct recipes **out);
void recipes_free(struct recipes *recipes);

/* Notes a cell that lacked its recipe. */
void recipes_want(struct recipes *recipes, const struct cell_key *key, const struct sample *sample);

/* Asks @sink for the wanted ones and hands them to BPF: the hottest first, for a bounded time. */
void recipes_learn(struct recipes *recipes, const struct sink *sink);

/* Drops those that an exec, an exit or a new mapping has outdated. */
void recipes_follow(struct recipes *recipes, const struct sideband *record);
