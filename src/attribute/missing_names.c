// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/missing_names.h"

#include <fnmatch.h>
#include <string.h>

#include "util/clock.h"

/* Advice takes this many unnamed samples of a process, and a fifth of all that it has. */
#define ENOUGH_SAMPLES 20
#define ENOUGH_SHARE 5

static const struct runtime {
	const char *name, *files[2];
	const char *advice;
} runtimes[] = {
	{ "Java",
	  { "libjvm.so" },
	  "run `jcmd PID Compiler.perfmap`, or start it with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit" },
	{ "Node", { "node", "libnode.so*" }, "start it with --perf-basic-prof" },
	{ ".NET", { "libcoreclr.so" }, "start it with DOTNET_PerfMapEnabled=1" },
	{ "Python",
	  { "python3*", "libpython3*" },
	  "install its debug package; from Python 3.12 on, -X perf also puts Python functions in stacks" },
};

static enum unnamed_cause cause_of_error(int error)
{
	switch (error) {
	case 0:
	case NOT_YET:
	case -EAGAIN:
		return UNNAMED_LATE;
	case -ESTALE:
		return UNNAMED_OTHER_BUILD;
	case -ENOMEM:
		return UNNAMED_MEMORY;
	case -EBUSY:
	case -EPIPE:
	case -EPROTO:
		return UNNAMED_SYMBOLIZER;
	case -ENOEXEC:
		return UNNAMED_BAD_FILE;
	default:
		return UNNAMED_NO_FILE;
	}
}

static enum unnamed_cause find_cause(struct locator *locator, const struct sample *sample,
				     const struct location *location, const struct answer *answer)
{
	const struct file *file = location->file;
	const struct object *object;

	if (answer && answer->status && answer->status != -ENOENT)
		return cause_of_error(answer->status);
	if (answer && answer->flags & ANSWER_STARVED)
		return UNNAMED_MEMORY;
	if (location->compiled)
		return location->has_map ? UNNAMED_NOT_IN_MAP : UNNAMED_NO_MAP;
	if (!location->dso)
		return sample->flags & SAMPLE_GUEST ? UNNAMED_GUEST : UNNAMED_NO_MAPPING;
	if (answer || (file && file->kind == FILE_SPECIAL))
		return UNNAMED_NO_SYMBOL;
	if (!file)
		return UNNAMED_NO_KALLSYMS;
	/* It is of a kind that we have no copy of. */
	if (file->kind == FILE_VDSO && !location->by_offset && !file->error)
		return UNNAMED_NO_FILE;
	object = objects_find(&locator->objects, file->object);
	if (!object)
		return file->refused ? UNNAMED_OTHER_BUILD : cause_of_error(file->error);
	if (now_ns() < object->rests_until)
		return UNNAMED_SYMBOLIZER;
	return location->by_offset ? UNNAMED_LATE : UNNAMED_BAD_FILE;
}

void missing_name_add(struct locator *locator, struct sample *sample,
		      const struct unnamed_code *code)
{
	struct buffer *codes = &locator->unnamed;

	if (!sample->unnamed_count)
		buffer_clear(codes);
	buffer_add(codes, code, sizeof(*code));
	sample->unnamed = (const void *)codes->bytes;
	sample->unnamed_count = codes->size / sizeof(*code);
}

void missing_name_note(struct locator *locator, struct sample *sample,
		       const struct location *location, const struct answer *answer,
		       unsigned int use)
{
	const struct file *file = location->compiled ? NULL : location->file;
	struct build_id id = { 0 };
	struct unnamed_code code = {
		.dso = location->dso ?: TEXT(NAME_UNKNOWN),
		.path = file ? file->path : "",
		.by_file_offset = file && !location->object,
		.is_shown = use & MISSING_SHOWN,
		.is_sampled = use & MISSING_SAMPLED,
		.cause = find_cause(locator, sample, location, answer),
		.address = location->address,
	};

	if (file)
		id = location->object ? location->object->build_id :
					build_id_of(file->id.build_id, file->id.build_id_size);
	code.build_id_size = id.size;
	memcpy(code.build_id, id.bytes, sizeof(code.build_id));
	if (location->object && answer && !answer->status) {
		if (code.is_shown)
			missing_name_add(locator, sample, &code);
		code.is_sampled &= !code.is_shown;
		code.is_shown = true;
		code.dso = location->object->name;
		code.address = answer->start;
	}
	missing_name_add(locator, sample, &code);
}

static const struct runtime *runtime_of(const struct process *process, uint64_t time)
{
	const struct mapping *mapping;

	for (uint64_t at = 0; (mapping = mappings_above(process->mappings, at, time));
	     at = mapping->start)
		for (size_t i = 0; mapping->executable && i < ARRAY_SIZE(runtimes) * 2; i++)
			if (runtimes[i / 2].files[i % 2] &&
			    !fnmatch(runtimes[i / 2].files[i % 2], text_chars(mapping->file->name),
				     0))
				return &runtimes[i / 2];
	return NULL;
}

void missing_names_advise(struct locator *locator, const struct sample *sample)
{
	struct process *process =
		processes_find(&locator->tracker.processes, sample->pid, sample->time);
	const struct unnamed_code *code = sample->unnamed;
	const struct runtime *runtime;

	if (!process || process->advised)
		return;
	process->samples += sample->samples;
	if (!(sample->flags & SAMPLE_UNNAMED) || !code)
		return;
	while (!code->is_sampled && code + 1 < sample->unnamed + sample->unnamed_count)
		code++;
	if (code->cause != UNNAMED_NO_MAP &&
	    (code->cause != UNNAMED_NO_SYMBOL || !strstr(text_chars(code->dso), "python")))
		return;
	process->unnamed += sample->samples;
	if (process->unnamed < ENOUGH_SAMPLES || process->unnamed * ENOUGH_SHARE < process->samples)
		return;
	process->advised = true;
	runtime = runtime_of(process, sample->time);
	if (!runtime || locator->advised & BIT(runtime - runtimes))
		return;
	locator->advised |= BIT(runtime - runtimes);
	notice("much of the code of process %d (%s) has no names: %s", process->pid, runtime->name,
	       runtime->advice);
}
