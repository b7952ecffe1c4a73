/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Turns the files and folders that the user named into the files to read. */
#pragma once

#include "util/error.h"

struct input {
	char *path;
	bool found; /* in a folder, so it may be anything */
};

/* All zero is empty. */
struct inputs {
	struct input *at;
	size_t count, capacity;
};

/*
 * A folder gives the regular files below it in the order of their names, each once. perf's own
 * directories stay whole. Release @inputs whatever the result.
 */
int inputs_list(struct inputs *inputs, char *const *paths, size_t count, struct error *err);
void inputs_release(struct inputs *inputs);

/* Whether @folder and @name, joined as they are, name a regular file that starts as a perf.data. */
bool is_recording(const char *folder, const char *name);

/* Words the failure @code to read @name, and returns it. */
int input_fail(const char *name, int code, struct error *err);

/* Gives a hint if one of @paths has rotated files that are not among them. */
void inputs_hint_rotated(char *const *paths, size_t count);
