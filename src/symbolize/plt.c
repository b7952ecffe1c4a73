// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/plt.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "symbolize/relocations.h"
#include "util/text.h"

void plt_init(struct plt *plt, const struct elffile *file, struct code_source code)
{
	static const char *const names[PLT_SECTIONS] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

	*plt = (struct plt){ file, code };
	for (size_t i = 0; i < PLT_SECTIONS; i++)
		plt->sections[i] = section_region(elffile_section(file, names[i]));
}

void plt_release(struct plt *plt)
{
	free(plt->name);
}

const struct region *plt_section(const struct plt *plt, uint64_t address)
{
	for (size_t i = 0; i < PLT_SECTIONS; i++)
		if (address - plt->sections[i].address < plt->sections[i].size)
			return &plt->sections[i];
	return NULL;
}

int plt_find(const struct plt *plt, uint64_t address, struct plt_stub *stub)
{
	const struct region *section = plt_section(plt, address);

	return section ? code_plt_stub(&plt->code, section->address, address, stub) : -ENOENT;
}

static int name_callee(const struct elffile *file, struct symindex *functions,
		       const struct plt_stub *stub, char name[MAX_NAME])
{
	uint64_t base = stub->from_got ? elffile_dynamic(file, DT_PLTGOT) : 0;
	struct relocation callee;
	char raw[MAX_MANGLED];
	Elf64_Sym entry;

	if (stub->slot ? relocation_at(file, base + stub->slot, &callee) :
			 relocation_of_plt(file, stub->relocation, &callee))
		return -ENOENT;
	if (!callee.symbol) {
		/* An indirect function of this file. objdump spells a nameless one this way. */
		if (symindex_indirect_name(functions, callee.target, name))
			snprintf(name, MAX_NAME, "*ABS*+0x%lx", callee.target);
		return 0;
	}
	if (symtab_read(&functions->dynamic, callee.symbol, &entry, raw))
		return -ENOENT;
	if (demangle(&functions->demangler, raw, name) == raw)
		snprintf(name, MAX_NAME, "%.*s", MAX_NAME - 1, raw);
	return 0;
}

int plt_symbol(struct plt *plt, struct symindex *functions, uint64_t address, struct symbol *symbol)
{
	char callee[MAX_NAME], escaped[MAX_NAME], *name;
	struct plt_stub stub;

	if (plt_find(plt, address, &stub) || name_callee(plt->file, functions, &stub, callee))
		return -ENOENT;
	*strchrnul(callee, '@') = '\0';
	if (!*callee ||
	    asprintf(&name, "%s@plt",
		     text_chars(text_escape(callee, TEXT_NAME, escaped, sizeof(escaped) - 4))) < 0)
		return -ENOENT;
	free(plt->name);
	plt->name = name;
	*symbol = (struct symbol){ name, NULL, stub.start, stub.end, .solid = true };
	return 0;
}
