/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Unwind tables, which are call frame information cut down to what finds the caller. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

/* Each page of an object's code has a table of its own, so only sampled code needs one. */
#define UNWIND_PAGE_SHIFT 12
#define UNWIND_PAGE_BYTES (1U << UNWIND_PAGE_SHIFT)
#define MAX_PAGE_ROWS 1000
/* Rows are stored in blocks, of which a page takes at least one. A write costs per block. */
#define BLOCK_ROWS 32
#define MAX_UNWIND_BLOCKS 32768
#define MAX_UNWIND_PROCESSES 1024
#define MAX_UNWIND_MAPPINGS 128

/* The CFA is the caller's stack pointer. On x86 the return address is the word below it. */
enum unwind_kind {
	UNWIND_NO_RULE,	  /* the frame pointer is all there is */
	UNWIND_OFFSET,	  /* the CFA is base + offset */
	UNWIND_INDIRECT,  /* it is stored at base + offset */
	UNWIND_STORED_SP, /* what is stored there points to the return address */
	UNWIND_SIGNAL,	  /* the interrupted SP and IP are there, and slots count from there */
	UNWIND_OUTERMOST,
	UNWIND_UNSUPPORTED,
};

/* Those that are followed from frame to frame. */
enum unwind_register {
	UNWIND_FP,
	UNWIND_SPARE,		    /* on x86 the dynamic linker's base */
	UNWIND_LINK = UNWIND_SPARE, /* on arm64 the return address */
	UNWIND_SP,
	UNWIND_OTHER, /* plus its DWARF number; known only in the innermost frame */
};

/* Where the caller's value of a register is. A negative slot counts words from the CFA. */
enum unwind_slot {
	SLOT_UNCHANGED,
	SLOT_AT_FP,
	SLOT_LOST,
	SLOT_AT_BASE, /* plus a number of words. Only arm64 saves at the bottom of a large frame */
};

/* Holds from .start, an offset in the page, to the next row. */
struct unwind_row {
	__u16 start : UNWIND_PAGE_SHIFT;
	__u16 kind : 4;
	__s8 slots[UNWIND_SP];
	__u32 base : 8;
	__s32 offset : 24;
};
_Static_assert(sizeof(struct unwind_row) == 8, "struct unwind_row is a map value");

struct unwind_frame {
	__u64 ip, sp;
	/* Most frames never need these, so a saved one is kept as its address and read late. */
	__u64 values[UNWIND_SP];
	bool saved[UNWIND_SP];
	bool returns;	   /* .ip is a return address, and its call is the byte before */
	bool chained;	   /* the frame pointer led here */
	__u8 address_bits; /* with a link register: a return address is signed above these */
};

struct unwind_page_key {
	__u32 object;
	__u32 page;
};

/* A run of rows, of which the first starts at 0. */
struct unwind_page {
	__u32 first_block, count;
};

struct unwind_mapping {
	__u64 start, end;
	__u32 object; /* 0 for one or more files that no stack has met yet */
	__u32 page;   /* of .start, in the object */
};

/* In order. Code outside them is in no ELF file. */
struct unwind_process {
	__u32 count;
	__u32 code_pages; /* as the kernel counted them: another number means other mappings */
	struct unwind_mapping mappings[MAX_UNWIND_MAPPINGS];
};

/* What BPF lacked: the table of .page or, if that has no object, the mapping of .ip. */
struct unwind_request {
	__u32 reason; /* WAKE_UNWIND */
	__s32 pid;
	__u32 image, code_pages;
	__u64 ip;
	struct unwind_page_key page;
};
