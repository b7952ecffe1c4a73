// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "attribute/opener.h"

#include <elf.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "attribute/request.h"
#include "attribute/vdso.h"
#include "symbolize/protocol.h"
#include "symbolize/server.h"
#include "track/debug_store.h"
#include "track/owners.h"
#include "track/procfs.h"
#include "track/safe_open.h"
#include "util/clock.h"
#include "util/heap.h"

#define DEBUG_BY_BUILD_ID "/usr/lib/debug/.build-id/"
#define MAX_SOURCE_BYTES (32 << 20)
#define STACK_BYTES (512 << 10)
#define LARGE_BLOCK_BYTES (256 << 10)
#define FIRST_FD 3

struct opener {
	int channel;
	bool live;
	uint64_t max_memory;
	atomic_int idle_workers;
};

struct debug_service {
	int channel;
	bool live;
};

static int start_thread(void *(*run)(void *), void *ctx)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	return -pthread_create(&thread, &attributes, run, ctx);
}

/* Even closing a file can wait for its file system, so the agent gets only a copy. */
static int copy_source(int root_fd, const char *path)
{
	int fd = safe_open(root_fd, path), copy = fd < 0 ? fd : memfd_with("", 0);
	struct stat st;

	if (copy >= 0 && !fstat(fd, &st) && st.st_size <= MAX_SOURCE_BYTES &&
	    sendfile(copy, fd, NULL, st.st_size) > 0)
		lseek(copy, 0, SEEK_SET);
	close_fds(&fd, 1);
	return copy;
}

/* Takes over @fd, which may be an error. */
static int send_to_symbolizer(const struct request *request, const int *fds, int fd)
{
	bool perf_map = request->kind == REQUEST_PERF_MAP;
	int load[LOAD_FDS] = { fd, perf_map || request->without_root ? -1 : fds[FD_ROOT], -1 }, ret;
	union message_buffer buffer;
	char path[32];

	if (fd < 0 && !perf_map)
		return fd;
	if (perf_map && fd >= 0 && request->search.task) {
		snprintf(path, sizeof(path), "/proc/%d/mem", request->search.task);
		load[LOAD_MEMORY] = open(path, O_RDONLY | O_CLOEXEC);
	}
	buffer.message = (struct message){ perf_map ? MESSAGE_LOAD_PERF_MAP : MESSAGE_LOAD_ELF,
					   request->owner.strict,
					   request->object,
					   { request->search.id.member },
					   request->search.version.state };
	ret = channel_send(fds[FD_SYMBOLIZER], &buffer,
			   stpcpy(buffer.message.body, request->path) + 1 - buffer.bytes, load,
			   LOAD_FDS, 0);
	close_fds(&load[LOAD_FILE], 1);
	close_fds(&load[LOAD_MEMORY], 1);
	return fd < 0 ? fd : ret;
}

/* Sets .status, and returns the descriptor for the agent if there is one. */
static int serve(const struct opener *opener, struct request *request, const int *fds)
{
	struct file_search *search = &request->search;
	struct owner_names names = { 0 };
	int given = -1, fd;

	switch (request->kind) {
	case REQUEST_PING:
		return -1;
	case REQUEST_SCAN:
		return procfs_copy_mappings(search->task, request->with_data, &request->lines);
	case REQUEST_SOURCE:
		return copy_source(fds[FD_ROOT], request->path);
	case REQUEST_OWNER:
		if (!owners_seek_names(request->path, fds[FD_OWN_ROOT], opener->live, &names))
			request->status = -ENOENT;
		memcpy(request->path, &names, sizeof(names));
		return -1;
	case REQUEST_HOLD:
	case REQUEST_MAPPED:
		given = finder_find(search, request->path, fds[FD_HANDLE], fds + FD_ROOT,
				    CHANNEL_MAX_FDS - FD_ROOT);
		if (request->kind == REQUEST_HOLD)
			return given;
		/* The handle is then for the file's successor, which is loaded by itself. */
		if (search->version.rewritten && search->since >= search->version.rewritten)
			fd = -ESTALE;
		else
			fd = given < 0 ? given : safe_reopen(given);
		break;
	case REQUEST_RECORDED:
		fd = finder_open_recorded(search, request->path, fds[FD_OWN_ROOT]);
		break;
	case REQUEST_CACHED:
		fd = build_id_open_cached(&search->build_id,
					  *request->path == '[' ? "vdso" : "elf");
		if (fd < 0 && request->by_address)
			fd = debug_store_debug_file(&search->build_id, fds[FD_OWN_ROOT]);
		if (fd < 0)
			fd = debug_store_executable(&search->build_id);
		break;
	case REQUEST_VDSO:
		fd = vdso_copy(search->id.scope);
		break;
	default:
		fd = finder_open_perf_map(&request->owner, search->task, request->path,
					  fds[FD_ROOT]);
	}
	request->status = send_to_symbolizer(request, fds, fd);
	return given;
}

/* One worker is always left idle, so a request that waits holds up no other. */
static void *work(void *ctx)
{
	struct opener *opener = ctx;
	union request_buffer buffer;
	struct request *request = &buffer.request;
	int fds[CHANNEL_MAX_FDS], given;

	while (channel_receive(opener->channel, &buffer, sizeof(buffer), fds, CHANNEL_MAX_FDS, 0) >
	       0) {
		uint64_t cpu = thread_cpu_ns();

		if (!--opener->idle_workers && !start_thread(work, opener))
			opener->idle_workers++;
		request->began = now_ns();
		given = serve(opener, request, fds);
		close_fds(fds, CHANNEL_MAX_FDS);
		request->cpu_ns = thread_cpu_ns() - cpu;
		opener->idle_workers++;
		channel_send(opener->channel, request,
			     sizeof(*request) + (request->kind == REQUEST_OWNER ?
							 sizeof(struct owner_names) :
							 0),
			     &given, 1, 0);
		close_fds(&given, 1);
	}
	kill(getpid(), OPENER_EXIT);
	return NULL;
}

/* Only a lookup by build id may leave the process's root: the process cannot choose that path. */
static int open_outside_root(const struct debug_request *request, int root_fd, bool live)
{
	char hex[2 * MAX_BUILD_ID + 1] = "";
	struct build_id id;
	int fd;

	if (strncmp(request->path, DEBUG_BY_BUILD_ID, strlen(DEBUG_BY_BUILD_ID)) ||
	    strstr(request->path, ".."))
		return -ENOENT;
	fd = safe_open_trusted("%s", request->path);
	if (fd >= 0 || live)
		return fd;
	/* The path says which is wanted, since it may be the file that dwz shares. */
	sscanf(request->path + strlen(DEBUG_BY_BUILD_ID), "%2c/%38[0-9a-f]", hex, hex + 2);
	id = build_id_parse(hex);
	return debug_store_debug_file(&id, root_fd);
}

/* A symbolizer that a file has taken over could ask for any path, so it gets only ELF files. */
static void *serve_debug_files(void *ctx)
{
	struct debug_service service = *(struct debug_service *)ctx;
	struct debug_request request = { 0 };
	char magic[SELFMAG];
	int root_fd, fd;
	bool from_root;

	free(ctx);
	while (channel_receive(service.channel, &request, sizeof(request) - 1, &root_fd, 1, 0) >
	       0) {
		fd = root_fd < 0 ? -ENOENT : safe_open(root_fd, request.path);
		from_root = fd >= 0;
		if (fd < 0)
			fd = open_outside_root(&request, root_fd, service.live);
		if (pread(fd, magic, SELFMAG, 0) != SELFMAG || memcmp(magic, ELFMAG, SELFMAG))
			close_fds(&fd, 1);
		channel_send(service.channel, &from_root, sizeof(from_root), &fd, 1, 0);
		close_fds(&fd, 1);
		close_fds(&root_fd, 1);
	}
	close(service.channel);
	return NULL;
}

/* Moves @fds to FIRST_FD and on, and closes the rest: a child that hangs must keep no pipe open. */
static void become_child(const char *name, const int *fds, int count)
{
	int copies[2], null = open("/dev/null", O_RDWR);

	prctl(PR_SET_NAME, name);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (int i = 0; i < count; i++)
		copies[i] = fcntl(fds[i], F_DUPFD, FIRST_FD + count);
	for (int fd = 0; fd < (HEAP_IS_SANITIZED ? STDERR_FILENO : FIRST_FD); fd++)
		if (dup2(null, fd) < 0)
			close(fd);
	for (int i = 0; i < count; i++)
		dup2(copies[i], FIRST_FD + i);
	closefrom(FIRST_FD + count);
}

/* It must be the main thread that forks, since the demangler needs a stack that can grow. */
static pid_t spawn_symbolizer(const struct opener *opener)
{
	struct debug_service *service = malloc(sizeof(*service));
	struct request reply = { REQUEST_SPAWNED };
	int ends[4] = { -1, -1, -1, -1 };
	pid_t pid = -1;

	if (service && !socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) &&
	    !socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends + 2))
		pid = fork();
	if (!pid) {
		become_child("memlens-symbols", (int[]){ ends[1], ends[3] }, 2);
		_exit(symbolizer_serve(FIRST_FD, FIRST_FD + 1, opener->live, opener->max_memory) !=
		      0);
	}
	if (pid < 0)
		_exit(EXIT_FAILURE);
	*service = (struct debug_service){ ends[2], opener->live };
	ends[2] = -1;
	reply.search.task = pid;
	if (start_thread(serve_debug_files, service) ||
	    channel_send(opener->channel, &reply, sizeof(reply), ends, 1, 0))
		_exit(EXIT_FAILURE);
	close_fds(ends, ARRAY_SIZE(ends));
	return pid;
}

/* The agent's BPF maps, which would outlive it here and be writable in the symbolizer. */
static void unmap_kernel_objects(void)
{
	int fd = procfs_copy_mappings(getpid(), true, NULL);
	struct mapping_reader reader = { fd < 0 ? NULL : fdopen(fd, "r") };
	struct sideband record;

	while (procfs_next_mapping(&reader, &record))
		if (record.mapping.shared && !strncmp(raw_bytes(record.name), "anon_inode:", 11))
			munmap((void *)record.mapping.start, record.mapping.size);
	procfs_end_mappings(&reader);
}

/* Each of the last two only stands in where the one that is meant for the job is lacking. */
int opener_drop_capabilities(void)
{
	static const cap_value_t needed[][2] = { { CAP_SYS_PTRACE, CAP_SYS_PTRACE },
						 { CAP_DAC_READ_SEARCH, CAP_DAC_OVERRIDE },
						 { CAP_CHECKPOINT_RESTORE, CAP_SYS_ADMIN } };
	cap_t held = cap_get_proc(), kept = cap_init();
	int ret = 0;

	for (size_t i = 0; held && kept && i < ARRAY_SIZE(needed); i++) {
		cap_flag_value_t has = CAP_CLEAR;

		for (size_t j = 0; !has && j < 2; j++) {
			cap_get_flag(held, needed[i][j], CAP_PERMITTED, &has);
			cap_set_flag(kept, CAP_PERMITTED, 1, &needed[i][j], has);
			cap_set_flag(kept, CAP_EFFECTIVE, 1, &needed[i][j], has);
		}
	}
	if (!kept || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || cap_set_proc(kept))
		ret = -errno;
	cap_free(held);
	cap_free(kept);
	return ret;
}

/* The symbolizer at work is not reaped: the agent reads its CPU time even after a crash. */
static int await_order(pid_t killed)
{
	sigset_t signals;
	int signal;

	sigemptyset(&signals);
	sigaddset(&signals, OPENER_RESPAWN);
	sigaddset(&signals, OPENER_EXIT);
	sigaddset(&signals, SIGCHLD);
	while (!sigwait(&signals, &signal) && signal == SIGCHLD)
		if (killed && waitpid(killed, NULL, WNOHANG))
			killed = 0;
	return signal;
}

void opener_main(int channel, bool live, uint64_t max_memory)
{
	struct opener opener = { FIRST_FD, live, max_memory, 1 };
	int signal = OPENER_RESPAWN;
	pid_t killed = 0;

	become_child("memlens-opener", &channel, 1);
	if (live)
		unmap_kernel_objects();
	if (opener_drop_capabilities())
		_exit(EXIT_FAILURE);
	mallopt(M_ARENA_MAX, 1);
	/* Left to itself, glibc raises this after each large block, and keeps the next for good. */
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES);
	for (bool first = true; signal == OPENER_RESPAWN; first = false) {
		pid_t symbolizer = spawn_symbolizer(&opener);

		if (first && start_thread(work, &opener))
			break;
		/* Leaves the threads their files: a symbolizer would wait to close its copies. */
		close_range(FIRST_FD + 1, ~0U, CLOSE_RANGE_UNSHARE);
		signal = await_order(killed);
		kill(symbolizer, SIGKILL);
		killed = symbolizer;
		/* The last is waited for, so that its CPU time shows in the agent's. */
		while (waitpid(-1, NULL, signal == OPENER_EXIT ? 0 : WNOHANG) > 0)
			;
	}
	_exit(EXIT_SUCCESS);
}
