/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What passes between the agent and the symbolizer. The agent trusts nothing that comes back. */
#pragma once

#include "util/file_state.h"

#define MAX_QUESTIONS 1024 /* in one batch */
#define MAX_MESSAGE_BYTES 65536

/* What can be asked about an address of an object, and what the answer then holds. */
enum topic {
	TOPIC_IDENTITY, /* .number is equal for equal files; .start is e_machine; the build id */
	TOPIC_SEGMENT,	/* of a file offset: .number is its address; the extent of all segments */
	TOPIC_NAME,	/* the function's name and bounds */
	TOPIC_MODULE,	/* the kernel module, in brackets */
	TOPIC_SRCLINE,	/* file:line */
	TOPIC_APP_LINE, /* likewise, outside system headers */
	/* The inlined functions, innermost first, one a line; with .detail, the key `inlined`. */
	TOPIC_INLINED,
	TOPIC_INLINED_IF_SPARE, /* likewise, or -E2BIG if DWARF would take more than spare memory */
	TOPIC_VARIABLE,		/* the variable's name and bounds */
	TOPIC_MEMBER,		/* the variable with its member */
	TOPIC_BLAME,		/* struct blame; .detail is the enum ip_rule */
	TOPIC_RECIPE,		/* struct recipe; likewise */
	TOPIC_PROBE,		/* struct probe; likewise */
	TOPIC_FUNCTION,		/* the bounds of the function, which need not have a name */
	TOPIC_INSTRUCTION,	/* struct instruction */
	TOPIC_REWIND,		/* .number is the address .detail instructions earlier */
	TOPIC_SOURCE,		/* the raw path of the source file; .number is the line */
	TOPIC_DATA_TYPE,  /* that the instruction touches; .number is the offset, .end its size */
	TOPIC_DATA_FIELD, /* that type with the member */
	TOPIC_LAYOUT,	  /* struct layout_member number .detail of that type, or -ERANGE */
	TOPIC_UNWIND,	  /* each struct unwind_row of the page that starts there */
	TOPIC_COUNT
};

/* The status of an answer about a type, if the code's .dwo file was not found. */
#define NO_SPLIT_DWARF (-ENOLINK)

struct question {
	uint64_t address;
	uint32_t topic, detail;
};

enum answer_flag {
	ANSWER_RANGE = BIT(0),	  /* it holds for every address from .start to .end */
	ANSWER_STARVED = BIT(1),  /* a table did not fit in memory, so it may be better next time */
	ANSWER_OWN_ROOT = BIT(2), /* TOPIC_IDENTITY: debug files come from the process's root */
	ANSWER_SYSTEM = BIT(3),	  /* TOPIC_APP_LINE: the whole function is from a system header */
	ANSWER_WRITABLE = BIT(4), /* TOPIC_SEGMENT: the program may write there */
};

struct answer {
	uint64_t start, end, number;
	int16_t status; /* 0 or -errno */
	uint16_t flags;
	uint32_t size; /* of .data, a multiple of 8 */
	char data[];
};

enum message_kind {
	MESSAGE_STARTED,       /* the symbolizer's first */
	MESSAGE_LOAD_ELF,      /* with the file's path, and its descriptors */
	MESSAGE_LOAD_PERF_MAP, /* without a new file, it refreshes the old; .count is 1 if strict */
	MESSAGE_UNLOAD,
	MESSAGE_QUESTIONS,
	MESSAGE_ANSWERS, /* to the first .count questions; none if the object is not loaded */
};

enum { LOAD_FILE, LOAD_ROOT, LOAD_MEMORY, LOAD_FDS };

struct message {
	uint32_t kind, count;
	int64_t object;
	union {
		uint64_t max_memory; /* questions: for all tables together */
		uint64_t member;     /* loads: see struct binary_origin */
		uint64_t cpu_ns;     /* answers: spent on them */
	};
	struct file_state checked; /* loads: the state in which the file held what was mapped */
	char body[];
};

union message_buffer {
	struct message message;
	char bytes[MAX_MESSAGE_BYTES];
};

/*
 * The symbolizer's one request, on a channel of its own. It comes with the root to look in, if
 * any. The reply is a bool, whether the file is from that root, with a descriptor if it is found.
 */
struct debug_request {
	char path[4096];
};
