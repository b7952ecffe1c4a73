// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <zlib.h>

#include "log/gzip.h"
#include "log/whole.h"
#include "log/writer.h"

#define ONE "{\"version\":1,\"rows\":[\"one\"]}\n"
#define TWO "{\"version\":1,\"rows\":[\"two\"]}\n"
#define NEW "{\"version\":1,\"rows\":[\"new\"]}\n"

static char *compressed(const void *bytes, size_t size, size_t *member_size)
{
	struct buffer member = { 0 };

	assert_int_equal(gzip_compress(bytes, size, &member), 0);
	*member_size = member.size;
	return member.bytes;
}

static int enter_folder(void **state)
{
	*state = strdup("/tmp/memlens-writer-XXXXXX");
	return !mkdtemp(*state) || chdir(*state);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *ftw)
{
	return remove(path);
}

static int remove_folder(void **state)
{
	int ret = nftw(*state, remove_entry, 4, FTW_DEPTH | FTW_PHYS);

	free(*state);
	return ret;
}

static void add_raw(const char *path, const char *bytes, size_t size)
{
	int fd = open(path, O_WRONLY | O_APPEND | O_CREAT, 0644);

	assert_int_equal(write(fd, bytes, size), size);
	close(fd);
}

static off_t size_of(const char *path)
{
	struct stat status;

	return stat(path, &status) ? -1 : status.st_size;
}

/* One life of a writer, with one dump. */
static int log_once(const char *path, const char *dump)
{
	struct writer *writer;
	struct error err;
	int ret = writer_new(&(struct writer_options){ path }, &writer, &err);

	if (ret)
		return ret;
	writer_put(writer, strdup(dump), strlen(dump));
	return writer_close(writer, &err);
}

static void expect_text(const char *path, const char *expected)
{
	gzFile file = gzopen(path, "r");
	char text[1024] = "";

	assert_non_null(file);
	assert_true(gzread(file, text, sizeof(text) - 1) >= 0);
	assert_int_equal(gzclose(file), Z_OK);
	assert_string_equal(text, expected);
}

static void a_log_cut_at_any_byte_keeps_its_whole_dumps(void **state)
{
	for (int packed = 0; packed < 2; packed++) {
		const char *path = packed ? "log.gz" : "log";
		off_t first, second = 1;

		for (off_t cut = 0; cut <= second; cut++) {
			/* A line that lacks only its newline is whole. */
			off_t kept = cut + !packed;

			unlink(path);
			assert_int_equal(log_once(path, ONE), 0);
			first = size_of(path);
			assert_int_equal(log_once(path, TWO), 0);
			second = size_of(path);
			assert_int_equal(truncate(path, cut), 0);
			assert_int_equal(log_once(path, NEW), 0);
			expect_text(path, kept >= second ? ONE TWO NEW :
					  kept >= first	 ? ONE NEW :
							   NEW);
		}
	}
}

static void a_torn_dump_is_found_across_blocks(void **state)
{
	char noise[40000], *member = NULL;
	uint64_t seed = 1;
	size_t size = 0;

	for (size_t i = 0; i < sizeof(noise); i++)
		noise[i] = (char)next_random(&seed);
	member = compressed(noise, sizeof(noise), &size);
	assert_memory_equal(member, GZIP_SIGNATURE, sizeof(GZIP_SIGNATURE));
	for (size_t cut = 16380; cut < 16410; cut++) {
		unlink("log.gz");
		assert_int_equal(log_once("log.gz", ONE), 0);
		add_raw("log.gz", member, cut);
		assert_int_equal(log_once("log.gz", NEW), 0);
		expect_text("log.gz", ONE NEW);
	}
	unlink("log.gz");
	add_raw("log.gz", GZIP_OLD_SIGNATURE, sizeof(GZIP_OLD_SIGNATURE));
	assert_int_equal(log_once("log.gz", NEW), 0);
	expect_text("log.gz", NEW);
	assert_int_equal(size_of("log.gz.damaged"), -1);
	free(member);
}

static void bytes_that_are_not_ours_survive(void **state)
{
	gzFile theirs = gzopen("theirs.gz", "w");
	off_t size;

	add_raw("notes", "{\"a\": no newline", 16);
	assert_int_equal(log_once("notes", NEW), 0);
	expect_text("notes", "{\"a\": no newline\n" NEW);

	add_raw("plain.gz", ONE, strlen(ONE));
	assert_int_equal(log_once("plain.gz", NEW), -EINVAL);
	expect_text("plain.gz", ONE);

	gzputs(theirs, ONE);
	gzclose(theirs);
	size = size_of("theirs.gz");
	assert_int_equal(log_once("theirs.gz", TWO), 0);
	add_raw("theirs.gz", "a note", 6);
	assert_int_equal(log_once("theirs.gz", NEW), 0);
	expect_text("theirs.gz", ONE TWO NEW);
	expect_text("theirs.gz.damaged", "a note");

	assert_int_equal(truncate("theirs.gz", size - 1), 0);
	assert_int_equal(log_once("theirs.gz", NEW), -EINVAL);
	assert_int_equal(size_of("theirs.gz"), size - 1);
}

static void rotation_bounds_sizes_and_files(void **state)
{
	struct log_file file = { 0 };
	struct error err;

	assert_int_equal(log_file_open(&file, &(struct writer_options){ "log", 4, 2 }, &err), 0);
	for (const char *at = "a\nb\nc\nd\ne\nf\ng\n"; *at; at += 2)
		assert_int_equal(log_file_append(&file, at, 2, &err), 0);
	expect_text("log", "g\n");
	expect_text("log.1", "e\nf\n");
	expect_text("log.2", "c\nd\n");
	assert_int_equal(size_of("log.3"), -1);
	file.rotate_keep = 0;
	assert_int_equal(log_file_append(&file, ONE, strlen(ONE), &err), 0);
	expect_text("log", ONE);
	expect_text("log.1", "e\nf\n");
	log_file_release(&file);
}

static void a_file_that_moved_is_followed_without_a_signal(void **state)
{
	struct log_file file = { 0 };
	struct error err;

	assert_int_equal(log_file_open(&file, &(struct writer_options){ "log" }, &err), 0);
	assert_int_equal(rename("log", "old"), 0);
	assert_int_equal(log_file_append(&file, ONE, strlen(ONE), &err), 0);
	assert_int_equal(log_file_append(&file, TWO, strlen(TWO), &err), 0);
	expect_text("old", ONE);
	expect_text("log", TWO);
	assert_int_equal(unlink("log"), 0);
	assert_int_equal(log_file_append(&file, NEW, strlen(NEW), &err), 0);
	expect_text("log", NEW);
	log_file_release(&file);
}

static void a_write_that_fails_halfway_is_taken_back(void **state)
{
	struct rlimit usual;
	int ret;

	assert_int_equal(log_once("log", ONE), 0);
	getrlimit(RLIMIT_FSIZE, &usual);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ strlen(ONE) + 5, usual.rlim_max });
	ret = log_once("log", TWO);
	setrlimit(RLIMIT_FSIZE, &usual);
	assert_int_equal(ret, -EIO);
	expect_text("log", ONE);
}

static void a_burst_is_never_dropped(void **state)
{
	struct writer *writer;
	struct error err;

	assert_int_equal(writer_new(&(struct writer_options){ "log" }, &writer, &err), 0);
	for (int i = 0; i < 2000; i++)
		writer_put(writer, strdup(ONE), strlen(ONE));
	assert_int_equal(writer_close(writer, &err), 0);
	assert_int_equal(size_of("log"), 2000 * strlen(ONE));
}

static void a_blocked_reader_loses_the_oldest_and_all_are_counted(void **state)
{
	enum { DUMPS = 40, SIZE = 1 << 20 };
	struct writer *writer;
	struct error err;
	char block[4096];
	uint64_t left;
	int reader;

	assert_int_equal(mkfifo("fifo", 0600), 0);
	reader = open("fifo", O_RDWR);
	assert_int_equal(writer_new(&(struct writer_options){ "fifo" }, &writer, &err), 0);
	for (int i = 1; i <= DUMPS; i++)
		writer_put(writer, memset(malloc(SIZE), i, SIZE), SIZE);
	assert_in_range(writer_status(writer).dropped, DUMPS - 9, DUMPS - 1);
	for (left = (DUMPS - writer_status(writer).dropped) * SIZE; left; left -= sizeof(block))
		assert_int_equal(read(reader, block, sizeof(block)), sizeof(block));
	assert_int_equal(block[0], DUMPS);
	assert_int_equal(writer_close(writer, &err), 0);
	close(reader);
}

static void whole_files_are_replaced_and_compressed_once(void **state)
{
	char *member = NULL;
	struct error err;
	size_t size = 0;

	assert_int_equal(write_whole("out.gz", ONE ONE, 2 * strlen(ONE), &err), 0);
	assert_int_equal(write_whole("out.gz", TWO, strlen(TWO), &err), 0);
	expect_text("out.gz", TWO);
	member = compressed(NEW, strlen(NEW), &size);
	assert_int_equal(write_whole("out.gz", member, size, &err), 0);
	expect_text("out.gz", NEW);
	free(member);
	assert_int_equal(write_whole("/dev/full", ONE, strlen(ONE), &err), -ENOSPC);
}

static void a_replaced_file_keeps_its_attributes_and_links(void **state)
{
	struct stat before, after;
	struct error err;
	char value[8];
	bool noted;

	add_raw("out", ONE ONE, 2 * strlen(ONE));
	assert_int_equal(chmod("out", 0640), 0);
	assert_int_equal(geteuid() ? 0 : chown("out", 12, 34), 0);
	noted = !setxattr("out", "user.note", "kept", 4, 0);
	assert_int_equal(stat("out", &before), 0);
	assert_int_equal(write_whole("out", TWO, strlen(TWO), &err), 0);
	assert_int_equal(stat("out", &after), 0);
	assert_int_not_equal(after.st_ino, before.st_ino);
	assert_int_equal(after.st_mode, before.st_mode);
	assert_int_equal(after.st_uid, before.st_uid);
	assert_int_equal(after.st_gid, before.st_gid);
	assert_int_equal(getxattr("out", "user.note", value, sizeof(value)), noted ? 4 : -1);

	assert_int_equal(symlink("out", "soft"), 0);
	assert_int_equal(write_whole("soft", NEW ONE, 2 * strlen(ONE), &err), 0);
	expect_text("out", NEW ONE);
	assert_int_equal(link("out", "hard"), 0);
	assert_int_equal(write_whole("hard", TWO, strlen(TWO), &err), 0);
	expect_text("out", TWO);
}

int main(void)
{
	struct CMUnitTest tests[] = {
		cmocka_unit_test(a_log_cut_at_any_byte_keeps_its_whole_dumps),
		cmocka_unit_test(a_torn_dump_is_found_across_blocks),
		cmocka_unit_test(bytes_that_are_not_ours_survive),
		cmocka_unit_test(rotation_bounds_sizes_and_files),
		cmocka_unit_test(a_file_that_moved_is_followed_without_a_signal),
		cmocka_unit_test(a_write_that_fails_halfway_is_taken_back),
		cmocka_unit_test(a_burst_is_never_dropped),
		cmocka_unit_test(a_blocked_reader_loses_the_oldest_and_all_are_counted),
		cmocka_unit_test(whole_files_are_replaced_and_compressed_once),
		cmocka_unit_test(a_replaced_file_keeps_its_attributes_and_links),
	};

	signal(SIGXFSZ, SIG_IGN);
	for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
		tests[i].setup_func = enter_folder;
		tests[i].teardown_func = remove_folder;
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
