// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "track/roots.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static int identify(int dir_fd, const char *path, struct root *root)
{
	struct statx st;

	if (statx(dir_fd, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &st))
		return -errno;
	root->hash =
		hash_number(hash_number(st.stx_ino) + makedev(st.stx_dev_major, st.stx_dev_minor));
	root->hash = hash_number(root->hash + st.stx_mnt_id);
	return 0;
}

struct root *roots_open(struct roots *roots, const char *path)
{
	struct root wanted = { .refs = 1, .roots = roots }, *root;

	if (identify(AT_FDCWD, path, &wanted))
		return NULL;
	root = hashset_find(&roots->set, wanted.hash, NULL, NULL);
	if (root)
		return root_get(root);
	if (roots->set.count >= roots->limit) {
		errno = EMFILE;
		return NULL;
	}
	wanted.fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (wanted.fd < 0)
		return NULL;
	root = malloc(sizeof(*root));
	/* Once more, as the process may have changed its root meanwhile. */
	if (!root || identify(wanted.fd, "", &wanted) ||
	    hashset_add(&roots->set, wanted.hash, root)) {
		close(wanted.fd);
		free(root);
		return NULL;
	}
	*root = wanted;
	return root;
}

struct root *root_get(struct root *root)
{
	if (root)
		root->refs++;
	return root;
}

void root_put(struct root *root)
{
	if (!root || --root->refs)
		return;
	hashset_remove(&root->roots->set, root->hash, root);
	close(root->fd);
	free(root);
}
