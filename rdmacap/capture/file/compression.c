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

struct packer {
	struct archive *archive;
	GByteArray *ready;
	bool handed_out;
};

static la_ssize_t gather(struct archive *archive, void *ready, const void *bytes, size_t size)
{
	(void)archive;
	g_byte_array_append(ready, bytes, (guint)size);
	return (la_ssize_t)size;
}

static void check(const struct packer *packer, la_ssize_t result)
{
	if (result < 0)
		die("cannot compress: %s", archive_error_string(packer->archive));
}

struct packer *packer_open(const char *suffix)
{
	struct packer *packer = g_new(struct packer, 1);
	struct archive *archive = archive_write_new();
	struct archive_entry *entry = archive_entry_new();
	const bool zstd = !strcmp(suffix, ".zst");

	if (!archive || !entry)
		die_for_memory();
	*packer = (struct packer){ archive, g_byte_array_new(), false };
	archive_entry_set_filetype(entry, AE_IFREG);
	check(packer, archive_write_add_filter_by_name(archive, zstd ? "zstd" : "lz4"));
	/* The fastest level; and lz4's blocks of 64 KiB, so that little is held back. */
	check(packer,
	      archive_write_set_options(archive, zstd ? "compression-level=1" : "block-size=4"));
	check(packer, archive_write_set_format_raw(archive));
	check(packer, archive_write_set_bytes_per_block(archive, 0));
	check(packer, archive_write_open(archive, packer->ready, NULL, gather, NULL));
	check(packer, archive_write_header(archive, entry));
	archive_entry_free(entry);
	return packer;
}

void packer_free(struct packer *packer)
{
	archive_write_free(packer->archive);
	g_byte_array_unref(packer->ready);
	g_free(packer);
}

const GByteArray *packer_add(struct packer *packer, const struct iovec *pieces, size_t count,
			     bool last)
{
	if (packer->handed_out)
		g_byte_array_set_size(packer->ready, 0);
	packer->handed_out = true;
	for (size_t i = 0; i < count; i++)
		check(packer,
		      archive_write_data(packer->archive, pieces[i].iov_base, pieces[i].iov_len));
	if (last)
		check(packer, archive_write_close(packer->archive));
	return packer->ready;
}
