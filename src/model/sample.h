/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An event and its samples, as every source gives them. */
#pragma once

#include "cell.h"
#include "model/key.h"
#include "model/tally.h"
#include "model/unnamed.h"

#define MAX_EVENT_NAME 256
#define MAX_PMU_NAME 32
#define SPE_PMU "arm_spe" /* how the names of its PMUs begin */

/* Where the sampled IP stands, relative to the instruction to blame. */
enum ip_rule {
	IP_AS_IS, /* the source says all there is: nothing is decoded */
	IP_AFTER, /* a timer: behind it, and `op` comes from decoding */
	IP_FAULT, /* a page fault: on it, and `op` comes from decoding unless it is OP_EXEC */
	IP_ON, /* a timer on a CPU that abandons a waiting instruction: on it; else as IP_AFTER */
};

enum source_kind {
	SOURCE_OTHER,
	SOURCE_PMU,
	SOURCE_TIMER,
	SOURCE_FAULTS,
	SOURCE_FILE,
	SOURCE_KINDS
};

struct event {
	TEXT_ARRAY(MAX_EVENT_NAME) name;
	TEXT_ARRAY(16) source; /* to print: a log may name one that we do not know */
	unsigned int measured; /* GROUP_BIT() of each group that the source fills */
	enum ip_rule ip_rule;
	bool weighted; /* cost includes the latency, so cost / period is its mean */
	/* Where each kind of core has its own PMU, such as cpu_atom, and for SPE; else empty. */
	TEXT_ARRAY(MAX_PMU_NAME) pmu;
	enum source_kind source_kind;
};

/* Sets .source and .source_kind. */
void event_set_source(struct event *event, const char *name);
bool event_is_spe(const struct event *event);

enum sample_flag {
	SAMPLE_KERNEL = BIT(0),	  /* the IP is the kernel's */
	SAMPLE_GUEST = BIT(1),	  /* or a guest's or hypervisor's, which our maps do not describe */
	SAMPLE_OVERFLOW = BIT(2), /* the map was full: there is no IP, and maybe no owner */
	SAMPLE_ADDRESS = BIT(3),  /* .address is the byte that was touched */
	SAMPLE_COLD = BIT(4),	  /* .address is the start of the COLD_SPAN bytes that hold it */
	SAMPLE_UPDATE = BIT(5),	  /* a load, after which the code stores to .address */
	SAMPLE_NO_RECIPE = BIT(6), /* BPF could give the address if it had a recipe for .ip */
	SAMPLE_MAPPING = BIT(7),   /* the kernel confirmed the IP's mapping: .inode, .file_offset */
	SAMPLE_FIXED_CODE = BIT(8),  /* the IP is in the main program's text */
	SAMPLE_DATA_NODE = BIT(9),   /* .data_node holds the page of .address */
	SAMPLE_UNNAMED = BIT(10),    /* a function name was asked for and not found */
	SAMPLE_NAME_LATE = BIT(11),  /* it went on without some answer, since that had not come */
	SAMPLE_INCOMPLETE = BIT(12), /* .stack ends before the thread's entry */
	/* The user part of .stack is yet to be unwound, in one of the forms of arch/unwind.h. */
	SAMPLE_STACK_COPY = BIT(13),
};

#define CACHELINE_BYTES 64
#define COLD_SPAN (1ULL << COLD_SHIFT)

/* One or more samples that agree in everything that the view needs. */
struct sample {
	unsigned int event; /* what sink.event() returned */
	unsigned int flags;
	uint64_t time;		     /* of any one of them: all saw the same mappings */
	int32_t pid, tid;	     /* -1 if unknown, not needed, or outside our PID namespace */
	int32_t cpu, node;	     /* -1 if unknown */
	const struct raw *comm;	     /* NULL if sideband records tell */
	const struct raw *cgroup;    /* path in the unified hierarchy, or NULL */
	const struct raw *cgroup_v1; /* path in the deepest v1 hierarchy, or NULL */
	uint32_t image;	 /* live: tells address spaces apart, whatever happens to PIDs; else 0 */
	uint32_t layout; /* with a live stack: changes whenever the mappings of .image do */
	uint64_t ip;
	uint64_t inode, file_offset; /* of .ip; both are 0 in anonymous memory */
	uint64_t address;
	uint64_t page_size; /* 0 if unknown */
	int32_t data_node;
	struct access access;
	uint64_t samples, period, cost;
	/* Innermost first, kernel frames before user frames; each part starts with an IP. */
	const uint64_t *stack;
	unsigned int kernel_depth, user_depth;
	/*
	 * When a timer saw the address. Time is cut into slots of two sampling periods, the same
	 * on all CPUs; bit n stands for slot first_slot + n. No bit is set if the source cannot
	 * tell.
	 */
	uint64_t first_slot, slots;
	/* From the resolver: the code that it could not name. */
	const struct unnamed_code *unnamed;
	size_t unnamed_count;
	/* Last, as only the resolver fills them: those that were asked for. It completes .access
	 * too. */
	union value keys[KEY_COUNT];
	const struct probed *probed; /* for hist_add(); NULL if its instruction was not probed */
};
