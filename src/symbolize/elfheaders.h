/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Fills a new elffile with its segments, sections and build id. */
#pragma once

#include "symbolize/elffile.h"

/* 0, -ENOEXEC or -ENOMEM. What it allocated stays in @file in either case. */
int elfheaders_read(struct elffile *file);
