// SPDX-License-Identifier: BSD-3-Clause
/* Any file ends or says why, and claims to be unfiltered only if it names its ports. */
#include <sys/mman.h>
#include <unistd.h>

#include "capture/file/reader.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const int fd = memfd_create("input", 0);
	enum read_result result = READ_FAILED;
	struct provenance provenance;
	struct reader reader;
	struct record record;

	if (pwrite(fd, data, size, 0) != (ssize_t)size)
		abort();
	if (reader_open(&reader, fd))
		while ((result = reader_next(&reader, &record)) == READ_PACKET)
			assert(record.bytes.data >= reader.stream.buffer &&
			       record.bytes.data + record.bytes.captured <= reader.stream.end);
	assert((result == READ_FAILED) == !!reader.error[0]);
	provenance = reader_provenance(&reader);
	assert(memchr(provenance.ports, 0, sizeof(provenance.ports)));
	assert(!provenance.unfiltered || *provenance.ports);
	reader_close(&reader);
	return 0;
}
