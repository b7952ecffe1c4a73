// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/writer/whole.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "output/writer/gzip.h"
#include "output/writer/target.h"

int write_whole(const char *path, const void *bytes, size_t size, struct error *err)
{
	struct target target = { .path = is_standard_output(path) ? NULL : (char *)path, .fd = -1 };
	/* A pprof profile is gzip already. */
	bool packed = size >= GZIP_MAGIC_SIZE && !memcmp(bytes, GZIP_SIGNATURE, GZIP_MAGIC_SIZE);
	char *member = NULL;
	int ret = 0;

	if (target_is_compressed(&target) && !packed &&
	    (ret = gzip_compress(bytes, size, &member, &size)))
		return target_fail(&target, "compress", ret, err);
	if (target.path)
		ret = target_open(&target, O_WRONLY | O_TRUNC, err);
	else
		target_adopt_standard_output(&target);
	if (!ret && (ret = target_write(&target, member ?: bytes, size)))
		ret = target_fail(&target, "write to", ret, err);
	/* NFS tells of a full disk only now. */
	if (target.path && target.fd >= 0 && close(target.fd) && !ret)
		ret = target_fail(&target, "write to", -errno, err);
	free(member);
	return ret;
}

int write_check(const char *path, struct error *err)
{
	const struct target target = { .path = (char *)path };
	char folder[PATH_MAX];
	struct stat status;

	if (is_standard_output(path))
		return 0;
	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		return target_fail(&target, "write to", -EISDIR, err);
	snprintf(folder, sizeof(folder), "%s", path);
	if (!faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) ||
	    (errno == ENOENT && !faccessat(AT_FDCWD, dirname(folder), W_OK, AT_EACCESS)))
		return 0;
	return target_fail(&target, "write to", -errno, err);
}
