/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Holds the live SPE samples of all CPUs until a drain has told whose threads they name. */
#pragma once

#include "collect/bpf/plan.h"
#include "collect/bpf/program.h"
#include "collect/spe/aux_buffer.h"

struct spe_batch;

struct spe_visitor {
	void *ctx;
	/* The sample lacks its event and node. Its operation tells the table. */
	void (*sample)(void *ctx, unsigned int stream, struct sample *sample);
	/* @amount may be 0. */
	void (*count)(void *ctx, unsigned int stream, enum counter counter, uint64_t amount);
};

/* Tries @stream for a moment, and fails if its records name no thread. Keeps @program. */
int spe_batch_new(struct program *program, const struct stream *stream, struct spe_batch **out,
		  struct error *err);
void spe_batch_free(struct spe_batch *batch);

/* For struct aux_setup, whose .ctx is the batch. */
void spe_batch_add(const struct aux_setup *setup, const struct spe_family *family,
		   const struct spe_record *record, uint64_t period);

/* Call after reading the buffers: dates the new samples, and asks BPF about their threads. */
void spe_batch_complete(struct spe_batch *batch);

/* Whether it holds as many samples as a map has cells, and should be drained. */
bool spe_batch_is_filling(const struct spe_batch *batch);

/* Takes a cell of THREAD_STREAM. */
void spe_batch_add_owner(struct spe_batch *batch, const struct sample *cell);

/* Empties it, once the cells have come of the side on which it was completed. */
void spe_batch_drain(struct spe_batch *batch, const struct spe_visitor *visitor);
