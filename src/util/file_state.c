// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "util/file_state.h"

#include <sys/stat.h>

#include "util/clock.h"

static struct file_state from_stat(const struct stat *st)
{
	return (struct file_state){ st->st_size, timespec_ns(st->st_mtim), timespec_ns(st->st_ctim),
				    st->st_nlink };
}

struct file_state file_state_of(int fd)
{
	struct stat st;

	return !fstat(fd, &st) && S_ISREG(st.st_mode) ? from_stat(&st) : (struct file_state){ 0 };
}

/*
 * `cp -p` leaves only the change time as a trace. An unlink sets that too, but is no write. An
 * equal build id would prove nothing, since the linker leaves the names of symbols out of it.
 */
bool file_state_holds(const struct file_state *state, int fd)
{
	struct file_state now;
	struct stat st;

	if (fstat(fd, &st))
		return false;
	now = from_stat(&st);
	if (now.size == state->size && now.modified == state->modified &&
	    (now.changed == state->changed || (state->links && !now.links)))
		return true;
	errno = ESTALE;
	return false;
}
