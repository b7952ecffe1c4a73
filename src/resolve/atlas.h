/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Everything that is known of address spaces: leads from a sampled address to its object. */
#pragma once

#include "resolve/loader/elf.h"
#include "resolve/loader/jit.h"
#include "resolve/loader/kernel.h"

struct atlas {
	struct objects *objects;
	struct tracker tracker;
	struct elf_loader elf;
	struct jit_loader jit;
	struct kernel *kernel;
	bool has_news; /* see resolver_take_news() */
};

/* @atlas is all zero. Keeps @options. Call atlas_release() after a failure too. */
int atlas_init(struct atlas *atlas, const struct resolver_options *options, struct error *err);
void atlas_release(struct atlas *atlas);

void atlas_sideband(struct atlas *atlas, const struct sideband *record);
void atlas_settle(struct atlas *atlas, uint64_t time);

/* Finds code of the sample's process, or of the kernel. The result lasts until the next call. */
void atlas_locate(struct atlas *atlas, const struct sample *sample, uint64_t ip, bool kernel,
		  struct location *location);
