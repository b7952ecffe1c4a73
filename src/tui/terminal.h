/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Takes the terminal for ncurses, and gives it back as it was however the process ends. */
#pragma once

#include "util/error.h"

struct terminal;

/* Fails unless standard output is a terminal, so that no work is done in vain. */
int terminal_check(struct error *err);

/* One at a time. Until it is freed, what is written to standard error is held back. */
int terminal_new(struct terminal **out, struct error *err);
void terminal_free(struct terminal *terminal);

int terminal_input_fd(const struct terminal *terminal);
bool terminal_is_gone(const struct terminal *terminal);

/* Tells ncurses the present size, which changes without a signal while we are suspended. */
void terminal_resize(struct terminal *terminal, bool signalled);

/* refresh() and getch(), except that a stalled terminal cannot hold off a signal to end. */
void terminal_refresh(void);
int terminal_read_key(void);

/* Copies the last line that was held back since the call before, if there is one. */
bool terminal_take_notice(struct terminal *terminal, char *buf, size_t size);
