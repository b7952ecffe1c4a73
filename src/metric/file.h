/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads perf's metric JSON into a catalog. */
#pragma once

#include "metric/catalog.h"

/* @path must last as long as the catalog. */
int metric_file_read(struct catalog *catalog, const char *path, struct error *err);
int metric_file_builtin(struct catalog *catalog, struct error *err);
