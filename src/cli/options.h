/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The command line and the MEMLENS_* variables, parsed once into a constant. */
#pragma once

#include "agent/options.h"
#include "export/exporter.h"
#include "format/formats.h"
#include "log/log_file.h"

#define EXIT_USAGE 2

/* What diff compares. */
enum compared_cost { COMPARED_BY_DEFAULT, COMPARED_RATE, COMPARED_TOTAL };

/* Each command takes some of these sets of options. */
enum option_set {
	OPTIONS_SAMPLING = BIT(0), /* source, rate, filters, --duration, --max-cpu */
	OPTIONS_WEIGHT = BIT(1),
	OPTIONS_VIEW = BIT(2),	 /* -s, -F */
	OPTIONS_LIMITS = BIT(3), /* --top, --percent-limit */
	OPTIONS_DECAY = BIT(4),
	OPTIONS_METRICS = BIT(5),
	OPTIONS_OUTPUT = BIT(6),  /* --format, -o */
	OPTIONS_DAEMON = BIT(7),  /* rotation and --listen */
	OPTIONS_SYMBOLS = BIT(8), /* --max-memory */
	OPTIONS_FILES = BIT(9),	  /* --symfs, --since, --until */
	OPTIONS_DSO = BIT(10),
	OPTIONS_NESTING = BIT(11), /* -H, -g, --contention, --breakdown */
	OPTIONS_INTERVAL = BIT(12),
	OPTIONS_WHERE = BIT(13),
	OPTIONS_DIFF = BIT(14),
};

struct options {
	struct agent_options agent;
	struct view_options view; /* .color is set from the terminal and NO_COLOR */
	const char *format_name;
	const struct format *format;
	struct writer_options output;
	struct exporter_options exporter;
	struct tags tags;
	uint64_t interval_ns; /* 0 if not given */
	double decay;
	const char *since, *until;	 /* as typed */
	const char *windows[SIDE_COUNT]; /* diff: FROM..TO, as typed */
	enum compared_cost compare;
	const char *dso;  /* annotate: chooses among symbols of one name */
	const char *type; /* annotate: stands for the first operand */
	char **operands;
	size_t operand_count;
};
