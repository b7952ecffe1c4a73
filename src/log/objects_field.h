/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A dump's `objects`, in both directions. */
#pragma once

#include "log/schema.h"

#define LOG_OBJECTS "objects"
#define LOG_DSO "dso"
#define LOG_PATH "path"
#define LOG_BUILD_ID "build_id"
#define LOG_FILE_OFFSETS "file_offsets"
#define LOG_ADDRESSES "addresses"
#define LOG_CAUSES "causes"

/* Adds nothing if there are none. */
void put_objects(json_t **head, const struct unnamed_objects *objects);
void read_objects(struct json_node *head, struct unnamed_objects *objects);
