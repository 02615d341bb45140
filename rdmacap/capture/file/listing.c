// SPDX-License-Identifier: BSD-3-Clause
#include "capture/file/listing.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/say.h"

static char *attach(struct listed_file *file, int fd, struct points *points)
{
	if (fd < 0)
		return g_strdup_printf("%s: %s%s", file->name, strerror(errno),
				       errno == EMFILE ? "; raise ulimit -n" : "");
	file->reader = g_new(struct reader, 1);
	if (reader_open(file->reader, fd, file->name, points))
		return NULL;
	return g_strdup_printf("%s %s", file->name, file->reader->error);
}

char *listed_file_open(struct listed_file *file, struct points *points)
{
	return file->reader ? NULL : attach(file, open(file->name, O_RDONLY | O_CLOEXEC), points);
}

void listed_file_close(struct listed_file *file)
{
	if (file->reader)
		reader_close(file->reader);
	g_clear_pointer(&file->reader, g_free);
}

static void free_file(void *member)
{
	struct listed_file *file = member;

	listed_file_close(file);
	g_free(file->name);
	g_free(file->recording);
	g_free(file);
}

static struct listed_file *add_file(GPtrArray *files, const char *name)
{
	struct listed_file *file = g_new0(struct listed_file, 1);

	file->name = g_strdup(name);
	file->index = files->len;
	g_ptr_array_add(files, file);
	return file;
}

static void read_beginning(struct listed_file *file, const struct points *points)
{
	struct batch batch;

	file->size = file->reader->stream.size;
	if (reader_read(file->reader, &batch) == READ_PACKET)
		file->begins = batch.records[0].time;
	if (points->all->len) {
		file->recording = g_strdup(points_at(points, 0)->origin.recording);
		file->part = points_at(points, 0)->origin.part;
	}
}

/* A command may list its files up to three times. */
static void say_left_out(const char *name, const char *what)
{
	static GHashTable *said;

	said = said ?: g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	if (g_hash_table_add(said, g_strdup(name)))
		complain("left out %s, which is not %s", name, what);
}

/* In a directory, a file that is no capture is left out. */
static void add_regular(GPtrArray *files, const char *name, bool in_directory,
			GHashTable *forecasts)
{
	struct listed_file *file = add_file(files, name);
	g_autofree char *error = NULL;
	struct points points;
	bool stranger;

	points_start(&points);
	points.forecasts = forecasts;
	error = listed_file_open(file, &points);
	stranger = file->reader && file->reader->stranger;
	if (!error)
		read_beginning(file, &points);
	listed_file_close(file);
	points_free(&points);
	if (error && !in_directory)
		die("%s", error);
	if (stranger) {
		say_left_out(name, "a capture file");
		g_ptr_array_remove_index(files, files->len - 1);
	}
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static void add_directory(GPtrArray *files, const char *path, GHashTable *forecasts)
{
	const guint before = files->len;
	struct dirent **entries;
	const int count = scandir(path, &entries, is_visible, versionsort);

	if (count < 0)
		die("%s: %s", path, strerror(errno));
	for (int i = 0; i < count; i++) {
		g_autofree char *name = g_build_filename(path, entries[i]->d_name, NULL);

		if (g_file_test(name, G_FILE_TEST_IS_REGULAR))
			add_regular(files, name, true, forecasts);
		else
			say_left_out(name, "a file");
		free(entries[i]);
	}
	free(entries);
	if (files->len == before)
		die("%s is a directory with no capture file in it", path);
}

/* What can be read only once stays open. */
static void add_stream(GPtrArray *files, const char *name, int fd, struct points *points)
{
	const char *error = attach(add_file(files, name), fd, points);

	if (error)
		die("%s", error);
}

GPtrArray *list_files(char *const *paths, size_t count, struct points *points)
{
	GPtrArray *files = g_ptr_array_new_with_free_func(free_file);

	for (size_t i = 0; i < count; i++)
		if (!strcmp(paths[i], "-"))
			add_stream(files, "standard input", dup(STDIN_FILENO), points);
		else if (g_file_test(paths[i], G_FILE_TEST_IS_DIR))
			add_directory(files, paths[i], points->forecasts);
		else if (g_file_test(paths[i], G_FILE_TEST_IS_REGULAR))
			add_regular(files, paths[i], false, points->forecasts);
		else
			add_stream(files, paths[i], open(paths[i], O_RDONLY | O_CLOEXEC), points);
	return files;
}
