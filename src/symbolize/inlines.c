// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "symbolize/inlines.h"

#include <dwarf.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "util/text.h"

/* A dozen calls within a C++ container can each have a name of kilobytes. */
#define LONGEST_WHOLE_NAME 100
#define MAX_FRAME_BYTES 256

static const char *const system_paths[] = {
	"*/usr/include/*",
	"/usr/local/include/*",
	"/usr/lib*/*",
	"/usr/*-linux-*/include/*",
	"*/include/c++/*",
	"*/lib*/gcc/*",
	"*/lib*/clang/*",
	/* Rust's standard library and what it is built with; Go's. */
	"/rustc/*",
	"/rust/deps/*",
	"/cargo/registry/*",
	"*/lib/rustlib/*",
	"/usr/src/rustc-*",
	"*library/core/src/*",
	"*library/alloc/src/*",
	"*library/std/src/*",
	"/usr/local/go/src/*",
};

bool is_system_path(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(system_paths); i++)
		if (!fnmatch(system_paths[i], path, 0))
			return true;
	return false;
}

/* Turns map<long, long>::find into map<>::find. Rust's <T as Trait>::f keeps its brackets. */
static void drop_template_arguments(char *name)
{
	char *to = name;
	int depth = 0;

	for (const char *at = name; *at; at++) {
		if (depth)
			depth += (*at == '<') - (*at == '>' && at[-1] != '-');
		if (depth)
			continue;
		depth = *at == '<' && to > name && !strchr(" <", to[-1]) &&
			!(to - name >= 8 && !memcmp(to - 8, "operator", 8));
		*to++ = *at;
	}
	*to = '\0';
}

static void name_call(Dwarf_Die *call, struct demangler *demangler, char name[MAX_NAME])
{
	Dwarf_Attribute attribute;
	const char *raw = dwarf_formstring(
		dwarf_attr_integrate(call, DW_AT_linkage_name, &attribute) ?:
			dwarf_attr_integrate(call, DW_AT_MIPS_linkage_name, &attribute));

	/* Under a C function's linkage name, the C library hides an alias such as __GI_memchr. */
	if (!raw || demangle(demangler, raw, name) == raw) {
		raw = dwarf_diename(call);
		snprintf(name, MAX_NAME, "%s", raw && *raw ? raw : "[unknown]");
	}
	if (strlen(name) > LONGEST_WHOLE_NAME)
		drop_template_arguments(name);
}

static Dwarf_Word number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number = 0;

	dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number);
	return number;
}

/* gcc may split a function and inline one part into the other, as if its own name called it. */
static bool is_call(Dwarf_Die *scope, Dwarf_Die *outer)
{
	Dwarf_Word line = number_of(scope, DW_AT_call_line),
		   column = number_of(scope, DW_AT_call_column);

	return dwarf_tag(scope) == DW_TAG_inlined_subroutine &&
	       !(column && line == number_of(scope, DW_AT_decl_line) &&
		 column == number_of(scope, DW_AT_decl_column) &&
		 dwarf_diename(scope) == dwarf_diename(outer));
}

int inlines_names(struct debuginfo *info, struct demangler *demangler, uint64_t address, char *buf,
		  size_t size)
{
	char name[MAX_NAME], escaped[MAX_FRAME_BYTES];
	struct scopes scopes;
	size_t used = 0;

	if (debuginfo_scopes(info, address, &scopes))
		return -ENOENT;
	for (size_t i = scopes.count; i-- > 1 && used + sizeof(escaped) < size;) {
		if (!is_call(&scopes.dies[i], &scopes.dies[i - 1]))
			continue;
		name_call(&scopes.dies[i], demangler, name);
		used += sprintf(buf + used, "%s%s", used ? "\n" : "",
				text_chars(text_escape(name, TEXT_NAME, escaped, sizeof(escaped))));
	}
	return used ? 0 : -ENOENT;
}

/* Leaves @file and @line as they are if the compiler did not say. */
static void find_call_site(Dwarf_Die *call, Dwarf_Die *line_unit, const char **file,
			   unsigned int *line)
{
	Dwarf_Attribute attribute;
	Dwarf_Word index, number;
	Dwarf_Files *files;
	const char *path;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &index) ||
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number) || !number ||
	    number > INT_MAX || dwarf_getsrcfiles(line_unit, &files, NULL) ||
	    !(path = dwarf_filesrc(files, index, NULL, NULL)))
		return;
	*file = path;
	*line = number;
}

int inlines_app_line(struct debuginfo *info, uint64_t address, const char **file,
		     unsigned int *line)
{
	struct scopes scopes;

	*file = NULL;
	if (!debuginfo_line(info, address, file, line) && !is_system_path(*file))
		return 0;
	if (debuginfo_scopes(info, address, &scopes))
		return -ENOENT;
	for (size_t i = scopes.count; i-- && (!*file || is_system_path(*file));)
		find_call_site(&scopes.dies[i], &scopes.line_unit, file, line);
	return *file ? 0 : -ENOENT;
}
