// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/kernel.h"

#include <elf.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "symbolize/kallsyms.h"
#include "symbolize/readahead.h"
#include "track/tracker.h"

#define DATA_SYMBOL_KEYS (KEY_BIT(KEY_DATA_SYM) | KEY_BIT(KEY_DATA_MEMBER))
/* Without KASLR, every x86-64 kernel starts here. Those of arm64 start lower, with or without. */
#define UNRELOCATED_TEXT 0xffffffff81000000ULL
#define MODULE_NAME_BYTES 64

struct kernel {
	const struct resolver_options *options;
	struct objects *objects;
	struct files *files;
	const struct build_ids *build_ids;
	struct object *object; /* its addresses are those of .symbols */
	struct kallsyms *symbols;
	bool sought, refused;
	struct mappings *programs; /* BPF programs and trampolines */
	uint64_t latest;
	/* Live. */
	uint64_t text_start, text_end;
	uint64_t modules_hash, modules_round;
	struct readahead text; /* emptied at each drain, since the kernel patches its code */
	/* A recording. */
	struct mappings *modules;
	struct mapping image; /* .offset is where the symbol .anchor was */
	char anchor[32];
	struct build_id build_id;
	bool this_boot;	     /* known only where it has no build id */
	uint64_t relocation; /* from the recording's boot to that of .symbols */
	bool reading;
	atomic_bool has_read;
	pthread_t reader; /* while .reading; it returns the running kernel's symbols, or NULL */
};

struct bpf_code {
	struct dso dso; /* first, so that freeing it frees the rest */
	struct kernel *kernel;
	struct symbol symbol;
};

static ssize_t read_text(void *ctx, uint64_t address, void *buf, size_t size)
{
	struct kernel *kernel = ctx;
	const struct code_source source = { .read = kernel->options->read_kernel,
					    .ctx = kernel->options->ctx };

	return readahead_read(&kernel->text, &source, address, buf, size);
}

static int kernel_symbol(void *ctx, uint64_t address, struct symbol *symbol)
{
	return kallsyms_symbol(((struct kernel *)ctx)->symbols, address, symbol);
}

static int program_symbol(void *ctx, uint64_t address, struct symbol *symbol)
{
	*symbol = ((struct bpf_code *)ctx)->symbol;
	return address >= symbol->start && address < symbol->end ? 0 : -ENOENT;
}

static ssize_t program_read(void *ctx, uint64_t address, void *buf, size_t size)
{
	return read_text(((struct bpf_code *)ctx)->kernel, address, buf, size);
}

static unsigned int machine_of(const struct kernel *kernel)
{
	return kernel->options->read_kernel ? host_machine() : EM_NONE;
}

int kernel_new(const struct resolver_options *options, struct objects *objects, struct files *files,
	       const struct build_ids *build_ids, struct kernel **out)
{
	struct kernel *kernel = malloc(sizeof(*kernel));
	struct object *object = objects_add(objects, TEXT(KERNEL_DSO));

	if (!kernel || !object || !(object->local = malloc(sizeof(*object->local)))) {
		free(kernel);
		return -ENOMEM;
	}
	*kernel = (struct kernel){ options, objects, files, build_ids, object };
	*object->local = (struct dso){ NULL, kernel_symbol, read_text, kernel, machine_of(kernel) };
	*out = kernel;
	return 0;
}

static void *read_kallsyms(void *ctx)
{
	struct kernel *kernel = ctx;
	int fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	struct kallsyms *symbols = NULL;

	if (fd >= 0)
		kallsyms_new(fd, kernel->options->keys & DATA_SYMBOL_KEYS, &symbols);
	kernel->has_read = true;
	return symbols;
}

bool kernel_is_reading(const struct kernel *kernel)
{
	return kernel->reading && !kernel->has_read;
}

static struct kallsyms *await_reader(struct kernel *kernel)
{
	void *symbols = NULL;

	if (kernel->reading)
		pthread_join(kernel->reader, &symbols);
	kernel->reading = false;
	return symbols;
}

void kernel_free(struct kernel *kernel)
{
	if (!kernel)
		return;
	kallsyms_free(await_reader(kernel));
	kallsyms_free(kernel->symbols);
	mappings_put(kernel->programs);
	mappings_put(kernel->modules);
	free(kernel);
}

/* /lib/modules/6.1.0/kernel/dm-crypt.ko.xz is [dm_crypt]. */
static bool module_dso(const char *path, char *dso, size_t size)
{
	const char *name = basename(path), *suffix = strstr(name, ".ko");

	if (*name == '[')
		snprintf(dso, size, "%s", name);
	else if (suffix)
		snprintf(dso, size, "[%.*s]", (int)(suffix - name), name);
	else
		return false;
	for (char *at = dso; (at = strchr(at, '-'));)
		*at = '_';
	return true;
}

/* The kernel takes as long to print its symbols as we take to read a million samples. */
static void read_ahead(struct kernel *kernel)
{
	if (kernel->this_boot && !kernel->sought && !kernel->reading &&
	    kernel->options->keys & READ_AHEAD_KEYS)
		kernel->reading = !pthread_create(&kernel->reader, NULL, read_kallsyms, kernel);
}

static void on_mmap(struct kernel *kernel, const struct sideband *record)
{
	struct mapping mapping = mapping_of(record);
	char dso[MODULE_NAME_BYTES];

	if (!strncmp(raw_bytes(record->name), KERNEL_DSO, strlen(KERNEL_DSO))) {
		kernel->image = mapping;
		snprintf(kernel->anchor, sizeof(kernel->anchor), "%s",
			 raw_bytes(record->name) + strlen(KERNEL_DSO));
		kernel->build_id =
			build_id_of(record->mapping.build_id, record->mapping.build_id_size);
		read_ahead(kernel);
	} else if (module_dso(raw_bytes(record->name), dso, sizeof(dso))) {
		mapping.file =
			files_get(kernel->files, dso, &(struct file_id){ 0 }, NULL, record->time);
		mappings_add(&kernel->modules, &mapping, kernel->latest);
	}
}

static void on_ksymbol(struct kernel *kernel, const struct sideband *record)
{
	struct mapping mapping = mapping_of(record);
	/* Two programs may have one name, and one address after another. */
	struct file_id id = { .inode = mapping.start, .generation = mapping.end };
	bool gone = record->kind == SIDEBAND_KSYMBOL_GONE;

	/* One that was loaded before we started may be gone before we read kallsyms. */
	if (!gone || !mappings_find(kernel->programs, mapping.start, UINT64_MAX)) {
		mapping.since = gone ? 0 : record->time;
		mapping.file =
			files_get(kernel->files, raw_bytes(record->name), &id, NULL, record->time);
		mappings_add(&kernel->programs, &mapping, kernel->latest);
	}
	if (gone) {
		mapping.file = NULL;
		mappings_add(&kernel->programs, &mapping, kernel->latest);
	}
}

void kernel_sideband(struct kernel *kernel, const struct sideband *record)
{
	kernel->latest = MAX(kernel->latest, record->time);
	if (record->kind == SIDEBAND_MMAP)
		on_mmap(kernel, record);
	else if (record->kind == SIDEBAND_THIS_BOOT)
		kernel->this_boot = true;
	else
		on_ksymbol(kernel, record);
}

void kernel_settle(struct kernel *kernel, uint64_t time)
{
	kernel->object->kept = true;
	kernel->text.size = 0;
	mappings_settle(kernel->programs, time);
	mappings_settle(kernel->modules, time);
}

static int read_symbols(struct kernel *kernel, int fd)
{
	if (fd < 0)
		return -ENOENT;
	return kallsyms_new(fd, kernel->options->keys & DATA_SYMBOL_KEYS, &kernel->symbols);
}

static int read_running(struct kernel *kernel)
{
	kernel->symbols = await_reader(kernel) ?: read_kallsyms(kernel);
	return kernel->symbols ? 0 : -ENOENT;
}

static void drop_symbols(struct kernel *kernel)
{
	object_forget(kernel->object);
	kallsyms_free(kernel->symbols);
	kernel->symbols = NULL;
}

/* Of each module's name and address: the columns between them change with its use. */
static uint64_t hash_modules(void)
{
	FILE *modules = fopen("/proc/modules", "re");
	size_t capacity = 0;
	char *line = NULL;
	uint64_t hash = 0;

	if (!modules)
		return 0;
	while (getline(&line, &capacity, modules) > 0) {
		const char *address = strstr(line, " 0x") ?: "";

		hash = hash_bytes(line, strcspn(line, " "), hash);
		hash = hash_bytes(address, strlen(address), hash);
	}
	free(line);
	fclose(modules);
	return hash;
}

static void load_live(struct kernel *kernel)
{
	const struct resolver_options *options = kernel->options;

	kernel->modules_hash = hash_modules();
	if (options->name_kernel) {
		kallsyms_new_live(options->name_kernel, options->ctx, &kernel->symbols);
		return;
	}
	if (read_running(kernel))
		return;
	kallsyms_address(kernel->symbols, "_stext", &kernel->text_start);
	kallsyms_address(kernel->symbols, "_etext", &kernel->text_end);
}

static bool has_symbol_at(const struct kernel *kernel, const char *name, uint64_t wanted)
{
	uint64_t address;

	return !kallsyms_address(kernel->symbols, name, &address) && address == wanted;
}

/* For a recording without build ids, such as a piped one: was it made since this boot? */
static bool is_this_boot(const struct kernel *kernel)
{
	return has_symbol_at(kernel, kernel->anchor, kernel->image.offset) &&
	       (kernel->image.offset > UNRELOCATED_TEXT ||
		has_symbol_at(kernel, "_etext", kernel->image.end) ||
		has_symbol_at(kernel, "_edata", kernel->image.end));
}

static struct build_id recorded_build(const struct kernel *kernel)
{
	return kernel->build_id.size ? kernel->build_id :
				       build_ids_find(kernel->build_ids, KERNEL_DSO);
}

static void load_recorded(struct kernel *kernel)
{
	struct build_id running = build_id_of_kernel(), id = recorded_build(kernel);
	uint64_t anchor;

	if (!id.size) {
		kernel->this_boot = !read_running(kernel) && is_this_boot(kernel);
		if (!kernel->this_boot)
			drop_symbols(kernel);
		return;
	}
	/* The running kernel comes first: perf's copy has the modules of some earlier boot. */
	if ((!build_id_equal(&id, &running) || read_running(kernel)) &&
	    read_symbols(kernel, build_id_open_cached(&id, "kallsyms"))) {
		kernel->refused = !build_id_equal(&id, &running);
		return;
	}
	if (!kernel->image.offset)
		return;
	if (kallsyms_address(kernel->symbols, kernel->anchor, &anchor))
		drop_symbols(kernel);
	else
		kernel->relocation = anchor - kernel->image.offset;
}

/* No record tells of modules, so their list is compared once a round, if one is sampled. */
static bool modules_changed(struct kernel *kernel, uint64_t address, uint64_t round)
{
	if ((address >= kernel->text_start && address < kernel->text_end) ||
	    kernel->modules_round == round)
		return false;
	kernel->modules_round = round;
	return hash_modules() != kernel->modules_hash;
}

static bool has_symbols(struct kernel *kernel, uint64_t address, uint64_t round)
{
	bool live = kernel->options->live;

	if (kernel->sought && !(live && kernel->symbols && modules_changed(kernel, address, round)))
		return kernel->symbols;
	kernel->sought = true;
	drop_symbols(kernel);
	if (live)
		load_live(kernel);
	else
		load_recorded(kernel);
	return kernel->symbols;
}

bool kernel_is_running(struct kernel *kernel)
{
	struct build_id id = recorded_build(kernel), running;

	/* A recording of user code alone does not describe its kernel. */
	if (!id.size)
		return (!kernel->image.offset || has_symbols(kernel, 0, 0)) && kernel->this_boot;
	running = build_id_of_kernel();
	return build_id_equal(&id, &running);
}

static struct object *program_object(struct kernel *kernel, const struct mapping *mapping)
{
	struct file *file = mapping->file;
	struct object *object = objects_find(kernel->objects, file->object);
	struct bpf_code *code = object ? NULL : malloc(sizeof(*code));

	if (code)
		object = objects_add(kernel->objects, TEXT("[bpf]"));
	if (!code || !object) {
		free(code);
		return object;
	}
	*code = (struct bpf_code){ { NULL, program_symbol, program_read, code, machine_of(kernel) },
				   kernel,
				   { text_chars(file->name), NULL, file->id.inode,
				     file->id.generation, .solid = true } };
	object->local = &code->dso;
	file->object = object->number;
	return object;
}

/* Modules move from boot to boot, so the symbols must have this one where the recording has. */
static bool knows_module(struct kernel *kernel, const struct mapping *module, uint64_t ip)
{
	const char *dso = text_chars(module->file->name);
	struct symbol symbol;

	return !kernel->relocation && !kernel_symbol(kernel, ip, &symbol) && symbol.module &&
	       symbol.start >= module->start && strlen(dso) == strlen(symbol.module) + 2 &&
	       !strncmp(dso + 1, symbol.module, strlen(symbol.module));
}

void kernel_locate(struct kernel *kernel, uint64_t ip, uint64_t time, uint64_t round,
		   struct location *location)
{
	const struct mapping *mapping = mappings_find(kernel->programs, ip, time);
	bool named;

	if (mapping) {
		*location = (struct location){ TEXT("[bpf]"), program_object(kernel, mapping), ip };
		return;
	}
	named = has_symbols(kernel, ip, round);
	mapping = mappings_find(kernel->modules, ip, time);
	*location = (struct location){ mapping ? mapping->file->name : TEXT(KERNEL_DSO),
				       .by_offset = kernel->refused };
	if (named && (!mapping || knows_module(kernel, mapping, ip))) {
		location->object = kernel->object;
		location->address = ip + kernel->relocation;
	} else {
		location->address = ip - (mapping ? mapping->start : MIN(kernel->image.offset, ip));
	}
}

int kernel_data_symbol(struct kernel *kernel, uint64_t address, uint64_t round,
		       struct symbol *symbol)
{
	int err;

	if (!has_symbols(kernel, address, round))
		return -ENOENT;
	err = kallsyms_data_symbol(kernel->symbols, address + kernel->relocation, symbol);
	return !err && symbol->module && kernel->relocation ? -ENOENT : err;
}
