// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "output/tui/terminal.h"

#include <curses.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <termios.h>
#include <unistd.h>

#define ESCAPE_DELAY_MS 50
#define MAX_HELD_BYTES (1 << 20)

struct terminal {
	SCREEN *screen;
	FILE *input;
	struct termios modes; /* as they were found */
	char farewell[256];   /* what leaves the program's screen */
	sigset_t caught;
	int held_fd, stderr_fd; /* -1 if standard error is not the terminal */
	off_t held_seen;
};

/* A signal handler has no other way to find it. */
static struct terminal *taken;

static void release_stderr(const struct terminal *terminal)
{
	char chunk[4096];
	ssize_t got;

	if (terminal->stderr_fd < 0 || dup2(terminal->stderr_fd, STDERR_FILENO) < 0)
		return;
	for (off_t at = 0; (got = pread(terminal->held_fd, chunk, sizeof(chunk), at)) > 0;
	     at += got)
		if (write(STDERR_FILENO, chunk, got) != got)
			break;
}

/* Without endwin(), which is not safe in a signal handler or with ncurses half way through. */
static void restore(void)
{
	if (!taken)
		return;
	if (write(STDOUT_FILENO, taken->farewell, strlen(taken->farewell)) >= 0)
		tcsetattr(STDOUT_FILENO, TCSANOW, &taken->modes);
	release_stderr(taken);
}

/* The handler has been reset, so the signal then takes its course. */
static void restore_and_die(int number)
{
	restore();
	raise(number);
}

static void catch_fatal_signals(struct terminal *terminal)
{
	static const char harmless[] = { SIGCHLD, SIGCONT, SIGTSTP, SIGTTIN,
					 SIGTTOU, SIGURG,  SIGWINCH };
	struct sigaction action = { .sa_handler = restore_and_die, .sa_flags = SA_RESETHAND }, old;

	taken = terminal;
	for (int number = 1; number < NSIG; number++)
		if (!memchr(harmless, number, sizeof(harmless)) && !sigaction(number, NULL, &old) &&
		    old.sa_handler == SIG_DFL && !sigaction(number, &action, NULL))
			sigaddset(&terminal->caught, number);
}

static void compose_farewell(struct terminal *terminal)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };

	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		const char *sequence = tigetstr(capabilities[i]) ?: "";
		const char *delay = strstr(sequence, "$<") ?: strchr(sequence, '\0');
		size_t used = strlen(terminal->farewell);

		snprintf(terminal->farewell + used, sizeof(terminal->farewell) - used, "%.*s",
			 (int)(delay - sequence), sequence);
	}
}

/* A file in memory rather than a pipe, so that a writer never waits for us. */
static int hold_stderr(struct terminal *terminal)
{
	if (!isatty(STDERR_FILENO))
		return 0;
	terminal->held_fd = memfd_create("notices", MFD_CLOEXEC);
	if (terminal->held_fd < 0 || fcntl(terminal->held_fd, F_SETFL, O_APPEND))
		return -errno;
	terminal->stderr_fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
	return terminal->stderr_fd < 0 || dup2(terminal->held_fd, STDERR_FILENO) < 0 ? -errno : 0;
}

int terminal_check(struct error *err)
{
	if (isatty(STDOUT_FILENO))
		return 0;
	return fail(
		err, -ENOTTY,
		"top needs a terminal, and standard output is none; for a pipe or a file, use 'memlens run' or 'memlens report'");
}

static int start_screen(struct terminal *terminal, struct error *err)
{
	int ret = hold_stderr(terminal);

	/* Standard input may have been the recording. */
	if (!ret)
		terminal->input = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
	if (!terminal->input || tcgetattr(STDOUT_FILENO, &terminal->modes))
		return fail(err, -EIO, "cannot take the terminal: %m; use 'memlens run' instead");
	/* libdw and ncurses call exit() when they run out of memory. */
	if (atexit(restore))
		return fail_memory(err);
	catch_fatal_signals(terminal);
	setlocale(LC_CTYPE, "");
	terminal->screen = newterm(NULL, stdout, terminal->input);
	if (!terminal->screen || !tigetstr("cup"))
		return fail(
			err, -ENOTTY,
			"cannot draw on a terminal of type '%s'; set TERM, for example to xterm",
			getenv("TERM") ?: "");
	compose_farewell(terminal);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	return 0;
}

int terminal_new(struct terminal **out, struct error *err)
{
	struct terminal *terminal = calloc(1, sizeof(*terminal));
	int ret;

	if (!terminal)
		return fail_memory(err);
	terminal->held_fd = terminal->stderr_fd = -1;
	ret = start_screen(terminal, err);
	if (ret)
		terminal_free(terminal);
	else
		*out = terminal;
	return ret;
}

void terminal_free(struct terminal *terminal)
{
	if (!terminal)
		return;
	if (terminal->screen) {
		endwin();
		delscreen(terminal->screen);
	}
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&terminal->caught, number) > 0)
			signal(number, SIG_DFL);
	taken = NULL;
	release_stderr(terminal);
	if (terminal->input && terminal->input != stdin)
		fclose(terminal->input);
	if (terminal->stderr_fd >= 0)
		close(terminal->stderr_fd);
	if (terminal->held_fd >= 0)
		close(terminal->held_fd);
	free(terminal);
}

int terminal_input_fd(const struct terminal *terminal)
{
	return fileno(terminal->input);
}

bool terminal_is_gone(const struct terminal *terminal)
{
	struct pollfd input = { .fd = terminal_input_fd(terminal) };

	return poll(&input, 1, 0) > 0;
}

void terminal_resize(struct terminal *terminal)
{
	struct winsize size;

	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col)
		resizeterm(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

bool terminal_take_notice(struct terminal *terminal, char *buf, size_t size)
{
	off_t end = terminal->held_fd < 0 ? 0 : lseek(terminal->held_fd, 0, SEEK_END);
	off_t from = MAX(terminal->held_seen, end - (off_t)size + 1);
	const char *newline;
	ssize_t got;

	if (from >= end || (got = pread(terminal->held_fd, buf, end - from, from)) <= 0)
		return false;
	terminal->held_seen = end > MAX_HELD_BYTES && !ftruncate(terminal->held_fd, 0) ? 0 : end;
	buf[got - (buf[got - 1] == '\n')] = '\0';
	newline = strrchr(buf, '\n');
	if (newline)
		memmove(buf, newline + 1, strlen(newline));
	return true;
}
