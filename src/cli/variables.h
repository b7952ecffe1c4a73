/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The names of the MEMLENS_* variables. */
#pragma once

#include "cli/option_table.h"

#define VARIABLE_NAME_SIZE 48

/* MEMLENS_MAX_MEMORY for --max-memory. Returns @name. */
char *variable_name(const struct option_desc *desc, char name[VARIABLE_NAME_SIZE]);

/* Names each that is set and means nothing to any command. */
void variables_warn_of_unknown(void);
