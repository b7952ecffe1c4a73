/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Unpacks gzip members. Unlike gzread(), it finds the members behind one that was left torn. */
#pragma once

#include "util/base.h"

struct gunzip;

bool gunzip_recognise(const void *head, size_t size);

/* @head is what was already read from @fd. 0 or -ENOMEM. */
int gunzip_new(int fd, const void *head, size_t head_size, struct gunzip **out);
void gunzip_free(struct gunzip *gunzip);

/* As read(), but with -errno. A newline stands in for what a torn member lacks. */
ssize_t gunzip_read(struct gunzip *gunzip, void *buf, size_t size);

/* Whether bytes had to be passed over, or a checksum was wrong. */
bool gunzip_met_damage(const struct gunzip *gunzip);
