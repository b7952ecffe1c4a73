/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells the user what a recording lacks, once it has been read. */
#pragma once

#include "collect/perfdata/header.h"
#include "collect/perfdata/samples.h"

/* What was damaged or skipped. @is_cut says that the file ended within a record. */
void warn_of_gaps(const struct samples *samples, const struct file_layout *layout, bool is_cut);

/* What the view needs and was not recorded. */
void warn_of_missing_fields(const struct samples *samples, bool is_spe);
