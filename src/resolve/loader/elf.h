/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Gives a mapped file its object: finds the right ELF file, and shares it with its equals. */
#pragma once

#include "resolve/loader/kernel.h"
#include "symbolize/binary.h"
#include "track/build_ids.h"
#include "track/tracker.h"

struct elf_loader {
	struct tracker *tracker;
	struct objects *objects;
	struct kernel *kernel;
	struct build_ids build_ids;
	bool has_symfs;
	uint64_t scanned, scans_until; /* live: bytes in the span of time that ends then */
};

/* The loaded object of an executable mapping, or NULL. */
struct object *elf_object(struct elf_loader *loader, const struct process *process,
			  const struct mapping *mapping);

/* For what elf_object() gave. */
struct binary *elf_binary(const struct object *object);
