// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "model/key.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

const struct key_desc key_descs[KEY_COUNT] = {
	[KEY_HOST] = { "host", NULL, "Host", "the machine that took the sample", false, 0 },
	[KEY_COMM] = { "comm", NULL, "Command", "the thread's name", false, 0 },
	[KEY_PID] = { "pid", "tgid", "Pid", "the process", true, NEED_PID },
	[KEY_TID] = { "tid", NULL, "Tid", "the thread", true, NEED_TID },
	[KEY_DSO] = { "dso", NULL, "Shared Object", "the program, library or module", false, 0 },
	[KEY_SYM] = { "sym", "symbol", "Symbol", "the function", false, 0 },
	[KEY_SYMOFF] = { "symoff", NULL, "Symbol Offset", "the instruction, as function+offset",
			 false, 0 },
	[KEY_SRCLINE] = { "srcline", NULL, "Source:Line", "the instruction's source line", false,
			  0 },
	[KEY_INLINED] = { "inlined", NULL, "Inlined",
			  "the innermost inlined function, else the function", false, 0 },
	[KEY_APP_LINE] = { "app_line", NULL, "App Line",
			   "the innermost source line outside system and toolchain headers", false,
			   0 },
	[KEY_CPU] = { "cpu", NULL, "CPU", "the CPU that ran the code", true, NEED_CPU },
	[KEY_NODE] = { "node", NULL, "Node", "that CPU's NUMA node", true, NEED_CPU },
	[KEY_CGROUP] = { "cgroup", NULL, "Cgroup", "the control group's path", false, NEED_CGROUP },
	[KEY_CONTAINER] = { "container", NULL, "Container", "the container's name or short id",
			    false, NEED_CGROUP },
	[KEY_POD] = { "pod", NULL, "Pod", "the Kubernetes pod, as namespace/name or short id",
		      false, NEED_CGROUP },
	[KEY_MEM] = { "mem", NULL, "Memory access", "the level that served or missed the access",
		      false, 0 },
	[KEY_LOCKED] = { "locked", NULL, "Locked", "whether the access was atomic", false, 0 },
	[KEY_DATA_SYM] = { "data_sym", "symbol_daddr", "Data Symbol", "the global variable", false,
			   NEED_ADDRESS },
	[KEY_DATA_MEMBER] = { "data_member", NULL, "Variable",
			      "the global variable, with its member where DWARF has it", false,
			      NEED_ADDRESS },
	[KEY_DATA_OBJECT] = { "data_object", "dso_daddr", "Data Object",
			      "heap, stack, anonymous or shared memory, a file, or the kernel",
			      false, NEED_ADDRESS },
	[KEY_CACHELINE] = { "cacheline", "dcacheline", "Cacheline",
			    "the 64-byte line, with the process or file that owns it", false,
			    NEED_ADDRESS | NEED_TID | NEED_CPU },
	[KEY_DATA_OFFSET] = { "data_offset", NULL, "Offset", "the byte within the cache line", true,
			      NEED_ADDRESS },
	[KEY_PAGE_SIZE] = { "page_size", "data_page_size", "Page Size",
			    "the size of the page that holds the data", false,
			    NEED_ADDRESS | NEED_PAGE_SIZE },
	[KEY_DATA_NODE] = { "data_node", NULL, "Data Node", "the NUMA node that holds the data",
			    true, NEED_ADDRESS | NEED_DATA_NODE },
	[KEY_DATA_TYPE] = { "data_type", "type", "Data Type",
			    "the type that the instruction touches, from DWARF", false, 0 },
	[KEY_DATA_FIELD] = { "data_field", "typeoff", "Data Field",
			     "that type with its member, without array indexes", false, 0 },
	[KEY_TIME] = { "time", NULL, "Time", "the start of a time quantum, for a time line", false,
		       NEED_TIME },
	[KEY_CODE_ADDRESS] = { "code_address", NULL, "Code Address",
			       "the instruction, as its file's build id and its address there",
			       false, 0 },
	[KEY_OBJECT] = { "object", NULL, "Object", "", true, 0 },
	[KEY_INSTRUCTION] = { "instruction", NULL, "Instruction", "", true, 0 },
	[KEY_STACK] = { "stack", NULL, "Stack", "", false, NEED_STACK },
};

int key_find(const char *name)
{
	for (int key = 0; key < KEY_PUBLIC_COUNT; key++) {
		const struct key_desc *desc = &key_descs[key];

		if (!strcasecmp(name, desc->name) ||
		    (desc->alias && !strcasecmp(name, desc->alias)))
			return key;
	}
	return -ENOENT;
}

const char *key_nearest(const char *name)
{
	struct suggestion nearest = { name };

	for (int key = 0; key < KEY_PUBLIC_COUNT; key++)
		suggestion_offer(&nearest, key_descs[key].name);
	return nearest.best;
}

const struct text *key_spell(enum key key, union value value, char buf[KEY_NUMBER_SIZE])
{
	if (!key_descs[key].numeric)
		return value.text;
	if (value.number == NUMBER_UNKNOWN)
		return TEXT(NAME_UNKNOWN);
	snprintf(buf, KEY_NUMBER_SIZE, "%" PRId64, value.number);
	return text_cast(buf);
}

unsigned int key_needs(unsigned int keys)
{
	unsigned int needs = 0;

	for (int key = 0; key < KEY_COUNT; key++)
		if (keys & KEY_BIT(key))
			needs |= key_descs[key].needs;
	/* Stacks would multiply the cells that data addresses take. */
	if (keys & KEY_BIT(KEY_APP_LINE) && !(needs & NEED_ADDRESS))
		needs |= NEED_STACK;
	return needs;
}
