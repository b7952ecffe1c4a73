// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "tui/terminal.h"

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

#include "log/target.h"

/* ncurses allocates every cell several times over, and counts in shorts. */
#define MAX_LINES 500
#define MAX_COLUMNS 2000
#define STALL_SECONDS 2
#define ESCAPE_DELAY_MS 50
#define MAX_HELD_BYTES (1 << 20)

struct terminal {
	SCREEN *screen;
	FILE *input;
	struct termios modes; /* as they were found */
	struct winsize size;  /* as last seen */
	char reset[256];      /* what leaves the program's screen */
	sigset_t caught;
	int held_fd, stderr_fd; /* -1 if standard error is not the terminal */
	off_t held_seen;
	volatile sig_atomic_t dying, stalled_seconds;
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
		if (TEMP_FAILURE_RETRY(write(STDERR_FILENO, chunk, got)) != got)
			break;
}

/* Once we are to end, a stalled terminal gets its modes back, and /dev/null the rest. */
static void check_stall(int number)
{
	int saved = errno, null;
	sigset_t pending;

	if (!taken || sigpending(&pending) ||
	    !(taken->dying || stop_is_pending() || sigismember(&pending, SIGHUP)) ||
	    ++taken->stalled_seconds < STALL_SECONDS)
		return;
	tcsetattr(STDOUT_FILENO, TCSANOW, &taken->modes);
	null = open("/dev/null", O_WRONLY | O_CLOEXEC);
	if (null >= 0) {
		dup2(null, STDOUT_FILENO);
		if (taken->stderr_fd >= 0) {
			dup2(null, taken->stderr_fd);
			dup2(null, STDERR_FILENO);
		}
		close(null);
	}
	errno = saved;
}

/* Goes around every call that may write to the terminal. */
static void watch_for_stall(bool on)
{
	taken->stalled_seconds = 0;
	interrupt_each_second(on ? check_stall : NULL);
}

/* Without endwin(), which is not safe in a signal handler or with ncurses half way through. */
static void restore(void)
{
	if (!taken)
		return;
	taken->dying = true;
	watch_for_stall(true);
	if (TEMP_FAILURE_RETRY(write(STDOUT_FILENO, taken->reset, strlen(taken->reset))) >= 0)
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

static void compose_reset(struct terminal *terminal)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };

	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++) {
		const char *sequence = tigetstr(capabilities[i]) ?: "";
		const char *delay = strstr(sequence, "$<") ?: strchr(sequence, '\0');
		size_t used = strlen(terminal->reset);

		snprintf(terminal->reset + used, sizeof(terminal->reset) - used, "%.*s",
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

/* The terminal's size, cut to what we draw on; 0 where it does not tell. */
static struct winsize usable_size(void)
{
	struct winsize size = { 0 };

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	size.ws_row = MIN(size.ws_row, MAX_LINES);
	size.ws_col = MIN(size.ws_col, MAX_COLUMNS);
	return size;
}

/* Only these variables keep ncurses from the terminal's own size. A COMMAND must not see ours. */
static SCREEN *new_screen(FILE *input, struct winsize size)
{
	char **usual = environ, **ours, rows[32], width[32];
	size_t count = 0;
	SCREEN *screen;
	long asked;

	asked = strtol(getenv("LINES") ?: "", NULL, 10);
	snprintf(rows, sizeof(rows), "LINES=%ld", asked > 0 ? MIN(asked, MAX_LINES) : size.ws_row);
	asked = strtol(getenv("COLUMNS") ?: "", NULL, 10);
	snprintf(width, sizeof(width), "COLUMNS=%ld",
		 asked > 0 ? MIN(asked, MAX_COLUMNS) : size.ws_col);
	while (usual[count])
		count++;
	ours = calloc(count + 3, sizeof(*ours));
	if (!ours)
		return NULL;
	ours[0] = rows;
	ours[1] = width;
	memcpy(ours + 2, usual, (count + 1) * sizeof(*usual));
	environ = ours;
	screen = newterm(NULL, stdout, input);
	environ = usual;
	free(ours);
	/* Or it would ask the terminal again after Ctrl-Z. */
	use_env(false);
	return screen;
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
	terminal->size = usable_size();
	terminal->screen = new_screen(terminal->input, terminal->size);
	if (!terminal->screen || !tigetstr("cup"))
		return fail(
			err, -ENOTTY,
			"cannot draw on a terminal of type '%s'; set TERM, for example to xterm",
			getenv("TERM") ?: "");
	compose_reset(terminal);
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
	if (taken)
		watch_for_stall(true);
	if (terminal->screen) {
		endwin();
		delscreen(terminal->screen);
	}
	release_stderr(terminal);
	interrupt_each_second(NULL);
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&terminal->caught, number) > 0)
			signal(number, SIG_DFL);
	taken = NULL;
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

void terminal_resize(struct terminal *terminal, bool signalled)
{
	struct winsize size = usable_size();

	if (!signalled && !memcmp(&size, &terminal->size, sizeof(size)))
		return;
	terminal->size = size;
	if (size.ws_row && size.ws_col)
		resizeterm(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

void terminal_refresh(void)
{
	watch_for_stall(true);
	refresh();
	watch_for_stall(false);
}

int terminal_read_key(void)
{
	int key;

	watch_for_stall(true);
	key = getch();
	watch_for_stall(false);
	return key;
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
