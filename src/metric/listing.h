/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The text of `memlens list metrics`. */
#pragma once

#include "metric/catalog.h"

void catalog_list(const struct catalog *catalog, FILE *out);
