// SPDX-License-Identifier: BSD-3-Clause
/*
 * libarchive does all but gzip. Its gzip reader checks no CRC, so it would pass on damaged packets,
 * and of a file that is cut off it withholds the last 64 KiB.
 */
#include "capture/file/compression.h"

#include <archive.h>
#include <archive_entry.h>
#include <string.h>
#include <zlib.h>

#include "common/say.h"

#define GZIP_WINDOW (16 + MAX_WBITS)

struct unpacker {
	fetch_function *fetch;
	void *user;
	struct archive *archive; /* or NULL for gzip */
	bool failed;
	bool ended;
	const void *block;
	size_t left; /* of it */
	z_stream zlib;
	bool inside_member;
};

static la_ssize_t feed(struct archive *archive, void *user, const void **bytes)
{
	const struct unpacker *unpacker = user;

	(void)archive;
	return (la_ssize_t)unpacker->fetch(unpacker->user, bytes);
}

struct unpacker *unpacker_open(bool gzip, fetch_function *fetch, void *user)
{
	struct unpacker *unpacker = g_new(struct unpacker, 1);
	struct archive_entry *entry;
	struct archive *archive;

	*unpacker = (struct unpacker){ fetch, user, .archive = gzip ? NULL : archive_read_new() };
	archive = unpacker->archive;
	if (gzip ? inflateInit2(&unpacker->zlib, GZIP_WINDOW) != Z_OK : !archive)
		die_for_memory();
	if (gzip)
		return unpacker;
	archive_read_support_filter_zstd(archive);
	archive_read_support_filter_lz4(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_bzip2(archive);
	archive_read_support_format_raw(archive);
	unpacker->failed = archive_read_open(archive, unpacker, NULL, feed, NULL) != ARCHIVE_OK ||
			   archive_read_next_header(archive, &entry) != ARCHIVE_OK;
	return unpacker;
}

void unpacker_close(struct unpacker *unpacker)
{
	if (unpacker->archive)
		archive_read_free(unpacker->archive);
	else
		inflateEnd(&unpacker->zlib);
	g_free(unpacker);
}

static size_t inflate_some(struct unpacker *unpacker, uint8_t *into, size_t room,
			   const char **error)
{
	z_stream *zlib = &unpacker->zlib;
	const void *bytes;

	zlib->next_out = into;
	zlib->avail_out = (uInt)room;
	while (zlib->avail_out == room && !*error) {
		const bool starved = !zlib->avail_in;
		const int result = inflate(zlib, Z_NO_FLUSH);

		unpacker->inside_member |= !starved;
		if (result == Z_STREAM_END) {
			unpacker->inside_member = false;
			inflateReset(zlib);
		} else if (result == Z_BUF_ERROR) {
			zlib->avail_in = (uInt)unpacker->fetch(unpacker->user, &bytes);
			zlib->next_in = (Bytef *)bytes;
			if (!zlib->avail_in && !unpacker->inside_member)
				break;
			if (!zlib->avail_in && !*error)
				*error = "its gzip data is cut off";
		} else if (result != Z_OK) {
			*error = "its gzip data is damaged";
		}
	}
	return room - zlib->avail_out;
}

/* archive_read_data() would drop what it had gathered when a later block fails. */
size_t unpacker_read(struct unpacker *unpacker, uint8_t *into, size_t room, const char **error)
{
	la_int64_t offset;
	size_t size;
	int result;

	if (!unpacker->archive)
		return inflate_some(unpacker, into, room, error);
	while (!unpacker->left && !unpacker->failed && !unpacker->ended) {
		result = archive_read_data_block(unpacker->archive, &unpacker->block,
						 &unpacker->left, &offset);
		unpacker->ended = result == ARCHIVE_EOF;
		unpacker->failed = result < ARCHIVE_OK;
	}
	if (unpacker->failed && !*error)
		*error = "its compressed data is damaged or cut off";
	if (unpacker->failed || unpacker->ended)
		return 0;
	size = MIN(room, unpacker->left);
	memcpy(into, unpacker->block, size);
	unpacker->block = (const uint8_t *)unpacker->block + size;
	unpacker->left -= size;
	return size;
}

const char *compression_suffix(const char *name)
{
	const char *suffix = strrchr(name, '.');

	return suffix && (!strcmp(suffix, ".zst") || !strcmp(suffix, ".lz4")) ? suffix : NULL;
}

static la_ssize_t gather(struct archive *archive, void *frame, const void *bytes, size_t size)
{
	(void)archive;
	g_byte_array_append(frame, bytes, (guint)size);
	return (la_ssize_t)size;
}

GByteArray *compress_frame(const char *suffix, const struct iovec *pieces, size_t count)
{
	struct archive *archive = archive_write_new();
	struct archive_entry *entry = archive_entry_new();
	GByteArray *frame = g_byte_array_new();
	bool failed;

	if (!archive || !entry)
		die_for_memory();
	archive_entry_set_filetype(entry, AE_IFREG);
	failed = archive_write_add_filter_by_name(archive,
						  strcmp(suffix, ".zst") ? "lz4" : "zstd") ||
		 archive_write_set_filter_option(archive, NULL, "compression-level", "1") ||
		 archive_write_set_format_raw(archive) ||
		 archive_write_set_bytes_per_block(archive, 0) ||
		 archive_write_open(archive, frame, NULL, gather, NULL) ||
		 archive_write_header(archive, entry);
	for (size_t i = 0; i < count && !failed; i++)
		failed = archive_write_data(archive, pieces[i].iov_base, pieces[i].iov_len) < 0;
	if (failed || archive_write_close(archive))
		die("cannot compress: %s", archive_error_string(archive));
	archive_entry_free(entry);
	archive_write_free(archive);
	return frame;
}
