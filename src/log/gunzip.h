/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Unpacks a gzipped log. Unlike gzread(), it finds the members behind one that was left torn, and
 * passes on plain text that lies between them.
 */
#pragma once

#include "util/input.h"
#include "util/workers.h"

struct gunzip;

/* 0 or -ENOMEM. */
int gunzip_new(const struct input_file *input, struct workers *workers, struct gunzip **out);
void gunzip_free(struct gunzip *gunzip);

/* As read(), but with -errno. A newline stands in for what a torn member lacks. */
ssize_t gunzip_read(struct gunzip *gunzip, void *buf, size_t size);

/* Whether bytes had to be passed over, or a checksum was wrong. */
bool gunzip_met_damage(const struct gunzip *gunzip);
