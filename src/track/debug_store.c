// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "track/debug_store.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <stdio.h>
#include <stdlib.h>

#include "track/safe_open.h"

#define SYSTEM_FOLDER "/usr/lib/debug"

bool debug_store_has_servers(void)
{
	const char *urls = getenv(DEBUGINFOD_URLS_ENV_VAR);

	return urls && *urls;
}

const char *debug_store_problem(void)
{
	return debug_store_has_servers() && !dlopen(DEBUGINFOD_SONAME, RTLD_LAZY) ? dlerror() :
										    NULL;
}

/* Linked, the library would bring curl and its thirty libraries into every agent. */
static int download(const struct build_id *id, const char *function)
{
	void *library = debug_store_has_servers() ? dlopen(DEBUGINFOD_SONAME, RTLD_NOW) : NULL;
	typeof(debuginfod_begin) *begin = library ? dlsym(library, "debuginfod_begin") : NULL;
	debuginfod_client *client = begin ? begin() : NULL;
	typeof(debuginfod_find_debuginfo) *find;
	typeof(debuginfod_end) *end;
	int fd;

	if (!client)
		return -ENOENT;
	find = dlsym(library, function);
	end = dlsym(library, "debuginfod_end");
	fd = find(client, id->bytes, (int)id->size, NULL);
	end(client);
	return fd < 0 ? -ENOENT : fd;
}

int debug_store_debug_file(const struct build_id *id, int root_fd)
{
	char hex[2 * MAX_BUILD_ID + 1], path[sizeof(hex) + 64];
	int fd = -ENOENT;

	if (!id->size || id->ambiguous)
		return fd;
	build_id_hex(id, hex);
	snprintf(path, sizeof(path), SYSTEM_FOLDER "/.build-id/%.2s/%s.debug", hex, hex + 2);
	fd = safe_open(root_fd, path);
	if (fd < 0)
		fd = safe_open(root_fd, path + sizeof(SYSTEM_FOLDER) - 1);
	if (fd < 0)
		fd = safe_open_trusted("%s", path);
	if (fd < 0)
		fd = build_id_open_cached(id, "debug");
	return fd < 0 ? download(id, "debuginfod_find_debuginfo") : fd;
}

int debug_store_executable(const struct build_id *id)
{
	return id->size && !id->ambiguous ? download(id, "debuginfod_find_executable") : -ENOENT;
}
