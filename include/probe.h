/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Probing: what the decoder, the agent and the two BPF programs tell each other. */
#pragma once

#include "recipe.h"

#define CACHELINE_BYTES 64

#define CANDIDATES_PER_CPU 64
#define CANDIDATE_CPUS 16 /* further CPUs share their slots */
#define PROBE_SIBLINGS 4
#define SIBLING_TERMS 3
#define MAX_BURSTS 32
#define BURST_ADDRESSES 8
#define LATENCY_STEP_NS 8
#define LATENCY_STEPS 64
#define PROBE_PAGE_BYTES 4096
/* Zen 5 prefetches some 10 KiB ahead of a scan, and some 64 steps ahead of a long stride. */
#define AHEAD_BYTES 16384
#define AHEAD_STEPS 96

/* A recent timer sample of a thread that may be probed. */
struct candidate {
	__u64 time;	      /* 0 once the agent has taken it */
	__u64 ip;	      /* 0 in the kernel */
	__u64 return_address; /* if .ip is the first instruction of a function */
	__s32 pid, tid;
	__u32 image; /* as in struct cell_key */
	__u32 cpu;
	__u32 period;
	__u32 switches; /* of the thread, so far */
	__u32 slice_us; /* for how long it has run between them, on average */
	__u32 samples;	/* this one, and those that it has overwritten */
};

enum probe_flag {
	PROBE_VALID = 1 << 0,
	PROBE_BLAMED = 1 << 1, /* it is the instruction that the sample is blamed on */
	PROBE_NEAR = 1 << 2,   /* close enough before the sample to be what it waited for */
	PROBE_CHASE = 1 << 3,  /* its address comes from the last load */
	PROBE_FENCED = 1 << 5, /* a store, which the sampled fence waits for */
	PROBE_CALL = 1 << 6,   /* a call through memory, with the IP on its last byte */
	PROBE_ENTRY = 1 << 7,  /* not valid: a function starts at the IP, so its caller ran last */
	PROBE_STRING = 1 << 4, /* it runs over many bytes at once, up to its first sibling */
};

/* How far from the probed access another one lies: displacement + the sum of factor * register. */
struct sibling {
	__s32 displacement;
	__u8 registers[SIBLING_TERMS];
	__s8 factors[SIBLING_TERMS];
	__u8 pad[2];
};

/* The memory instruction to probe for the samples at one IP. */
struct probe {
	struct recipe recipe; /* for the registers and the IP as they are before it runs */
	__s32 offset;	      /* from the sampled IP to the instruction */
	__u8 flags;
	__u8 op;
	/* An unrolled loop has copies of an access, and each takes only a part of its steps. */
	__u8 copies; /* at most so many, this one included */
	__u8 sibling_count;
	struct sibling siblings[PROBE_SIBLINGS];
};

/* What a hit reads. docs/probing.md says why its own address is not enough. */
enum read_kind {
	READ_OWN,     /* the line that the instruction is about to touch */
	READ_NEARBY,  /* another in its page or, for a stream, further on than prefetchers go */
	READ_EARLIER, /* one that it touched in an earlier burst */
	READ_KINDS
};

enum read_result { READ_FAST, READ_SLOW, READ_CONTENDED, READ_RESULTS };

/* Which bytes of its own line another CPU changed while a hit watched it. */
enum watch_result { WATCH_QUIET, WATCH_OTHER_BYTES, WATCH_SAME_BYTES, WATCH_RESULTS };

/* From one hit's address to the next one's. */
enum step_kind { STEP_NONE, STEP_SHORT, STEP_REGULAR, STEP_IRREGULAR, STEP_KINDS };

struct burst_request {
	struct probe probe;
	__u64 earlier[BURST_ADDRESSES]; /* for READ_EARLIER, one a hit; 0 for none */
	__u32 slow_ns;	/* a first read that takes so much longer than the second is slow */
	__u32 watch_ns; /* how long to watch the own line for other CPUs' writes */
};

/* 0 for what is unknown. */
struct probed_page {
	__u8 shift; /* the log2 of its size */
	__u8 node;  /* plus 1 */
};

/* The sums of a burst's hits. A read that was not allowed, or failed, is in none of them. */
struct burst_result {
	__u32 hits;
	__u32 switches; /* of the thread, at the last hit */
	__u8 stale;	/* other code is there now, so nothing was read */
	__u8 address_count;
	__u16 pad;
	__u16 reads[READ_KINDS][READ_RESULTS];
	__u16 steps[STEP_KINDS];
	__s64 stride;			  /* of the regular steps */
	__s64 siblings[PROBE_SIBLINGS];	  /* their distances at the first hit */
	__u64 addresses[BURST_ADDRESSES]; /* the first of each run of small or regular steps */
	struct probed_page pages[BURST_ADDRESSES];
	__u8 watches[BURST_ADDRESSES][WATCH_RESULTS]; /* of the lines of those addresses */
	__u8 latencies[READ_KINDS][LATENCY_STEPS];    /* histograms, for the self-test */
};

struct burst {
	struct burst_request request;
	struct burst_result result;
	__u64 address; /* of the last hit */
	__s64 step;
	__u32 has_read_ahead;
} __attribute__((aligned(CACHELINE_BYTES)));
