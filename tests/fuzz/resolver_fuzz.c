// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The input is read as a cgroup path, as a line of /proc/PID/maps, and as a series of records. */
#include <elf.h>
#include <string.h>

#include "arch/unwind.h"
#include "attribute/resolver.h"
#include "input.h"
#include "track/cgroup_path.h"
#include "track/procfs.h"

/* Narrow fields, so that PIDs, addresses and times collide. */
struct step {
	uint8_t kind, name, flags;
	int8_t pid, tid, parent, start, size, delay;
};

static const char *const names[] = {
	"",	  "//anon",   "[heap]",	   "[vdso]", "/SYSV0 (deleted)", "/missing", "/memfd:a",
	"a-b.ko", "[module]", "\xff\n\\x", "/",
};

static int balance; /* samples that have yet to be delivered */

static void check_sample(struct resolver *resolver, const struct step *step, uint64_t time,
			 const char *text)
{
	uint64_t stack[UNWIND_REGISTERS + 8] = { step->start * 1024ULL, step->size * 1024ULL };
	struct sample sample = {
		/* Not the kernel's code or data: reading kallsyms would take all the time. */
		.flags = step->flags & ~SAMPLE_KERNEL,
		.time = time,
		.pid = step->pid % 4,
		.tid = step->tid % 4,
		.cgroup = step->name & 1 ? raw_of(text) : NULL,
		.ip = stack[0],
		.address = stack[1] & INT64_MAX,
		.page_size = stack[1],
		.access = { .level = step->name },
		.stack = stack,
		.user_depth = step->name % 3,
	};

	if (step->kind >= 0x80) {
		for (size_t i = 2; i < ARRAY_SIZE(stack); i++)
			stack[i] = (uint64_t)((const int8_t *)step)[i % sizeof(*step)] * 8;
		stack[0] = step->kind & 0x40 ? EM_AARCH64 : EM_X86_64;
		sample.flags |= SAMPLE_STACK_COPY;
		sample.user_depth = UNWIND_REGISTERS + step->name % 9;
	}
	resolver_sample(resolver, &sample, step->name % (IP_FAULT + 1));
	balance++;
}

/* The host and the time are for the caller to fill. */
static void deliver(void *ctx, struct sample *sample)
{
	balance--;
	for (int key = KEY_COMM; key < KEY_PUBLIC_COUNT; key++)
		if (!key_descs[key].numeric && key != KEY_TIME &&
		    strpbrk(text_chars(sample->keys[key].text), "\n\x1b\xff"))
			abort();
}

static void replay(const uint8_t *data, size_t size, const char *text)
{
	struct resolver_options options = { .keys = KEY_BIT(KEY_COUNT) - 1, .deliver = deliver };
	struct resolver *resolver;
	uint64_t time = 0;
	struct step step;

	if (resolver_new(&options, &resolver, NULL))
		abort();
	for (; size >= sizeof(step); data += sizeof(step), size -= sizeof(step)) {
		struct sideband record;

		memcpy(&step, data, sizeof(step));
		time += step.delay * NS_PER_SECOND / 4;
		record = (struct sideband){
			step.kind % 16,
			time,
			step.pid % 4,
			step.tid % 4,
			step.parent % 4,
			step.parent % 4,
			raw_of(step.name > 240 ? text : names[step.name % ARRAY_SIZE(names)]),
			{ step.start * 1024ULL, step.size * 1024ULL, step.flags, step.flags & 4,
			  step.flags & 8, .build_id = { step.flags },
			  .build_id_size = step.flags & 16, .executable = step.flags & 1,
			  .shared = step.flags & 2 },
		};
		if (record.kind <= SIDEBAND_LOST)
			resolver_sideband(resolver, &record);
		else if (record.kind == SIDEBAND_LOST + 1)
			resolver_settle(resolver, time);
		else
			check_sample(resolver, &step, time, text);
	}
	resolver_flush(resolver, true);
	if (balance)
		abort();
	resolver_free(resolver);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	struct sideband record;
	struct cgroup_ids ids;

	if (!text)
		return 0;
	cgroup_path_parse(text, &ids);
	if (strchr(ids.container, '/') || strchr(ids.pod, '/'))
		abort();
	/* As a name in a record, a path would have us open this machine's files. */
	replay(data, size, *text == '/' ? text + strspn(text, "/") : text);
	procfs_parse_mapping(text, &record);
	free(text);
	return 0;
}
