# Everything but main(), so that tests can link it too.
noinst_LIBRARIES += librdmacap.a
librdmacap_a_SOURCES = \
	%D%/analysis/analysis.c \
	%D%/analysis/analysis.h \
	%D%/analysis/charts.c \
	%D%/analysis/charts.h \
	%D%/analysis/clock.h \
	%D%/analysis/flow.c \
	%D%/analysis/flow.h \
	%D%/analysis/holes.c \
	%D%/analysis/holes.h \
	%D%/analysis/latency.c \
	%D%/analysis/latency.h \
	%D%/analysis/pairing.c \
	%D%/analysis/pairing.h \
	%D%/analysis/pending.c \
	%D%/analysis/pending.h \
	%D%/analysis/requests.c \
	%D%/analysis/responses.c \
	%D%/analysis/table.c \
	%D%/analysis/table.h \
	%D%/capture/counters/kinds.c \
	%D%/capture/counters/kinds.h \
	%D%/capture/counters/sampler.c \
	%D%/capture/counters/sampler.h \
	%D%/capture/counters/set.c \
	%D%/capture/counters/set.h \
	%D%/capture/drops.c \
	%D%/capture/drops.h \
	%D%/capture/engine.h \
	%D%/capture/fields.h \
	%D%/capture/file/compression.c \
	%D%/capture/file/compression.h \
	%D%/capture/file/encode.c \
	%D%/capture/file/encode.h \
	%D%/capture/file/format.h \
	%D%/capture/file/formats.c \
	%D%/capture/file/links.c \
	%D%/capture/file/links.h \
	%D%/capture/file/listing.c \
	%D%/capture/file/listing.h \
	%D%/capture/file/pcapng.c \
	%D%/capture/file/reader.c \
	%D%/capture/file/reader.h \
	%D%/capture/file/statement.c \
	%D%/capture/file/statement.h \
	%D%/capture/file/stream.c \
	%D%/capture/file/stream.h \
	%D%/capture/fileset.c \
	%D%/capture/fileset.h \
	%D%/capture/host-address.c \
	%D%/capture/host-address.h \
	%D%/capture/input.c \
	%D%/capture/input.h \
	%D%/capture/live.c \
	%D%/capture/live.h \
	%D%/capture/owners/glance.h \
	%D%/capture/owners/inquirer.c \
	%D%/capture/owners/inquirer.h \
	%D%/capture/owners/kernel.c \
	%D%/capture/owners/kernel.h \
	%D%/capture/owners/owner.c \
	%D%/capture/owners/owner.h \
	%D%/capture/owners/owners.c \
	%D%/capture/owners/owners.h \
	%D%/capture/owners/process.c \
	%D%/capture/owners/process.h \
	%D%/capture/point.c \
	%D%/capture/point.h \
	%D%/capture/recorder/files.c \
	%D%/capture/recorder/files.h \
	%D%/capture/recorder/intake.c \
	%D%/capture/recorder/intake.h \
	%D%/capture/recorder/losses.c \
	%D%/capture/recorder/losses.h \
	%D%/capture/recorder/names.c \
	%D%/capture/recorder/names.h \
	%D%/capture/recorder/recorder.c \
	%D%/capture/recorder/recording.h \
	%D%/capture/recorder/spool.c \
	%D%/capture/recorder/spool.h \
	%D%/capture/recorder/trigger.c \
	%D%/capture/recorder/trigger.h \
	%D%/capture/recorder/writer.c \
	%D%/capture/recorder/writer.h \
	%D%/capture/selector.c \
	%D%/capture/selector.h \
	%D%/capture/thread.c \
	%D%/capture/thread.h \
	%D%/cmd/command.c \
	%D%/cmd/command.h \
	%D%/cmd/disarm.c \
	%D%/cmd/doctor/answers.c \
	%D%/cmd/doctor/answers.h \
	%D%/cmd/doctor/doctor.c \
	%D%/cmd/doctor/doctor.h \
	%D%/cmd/doctor/grade.c \
	%D%/cmd/doctor/host.c \
	%D%/cmd/doctor/selftest.c \
	%D%/cmd/doctor/trial.c \
	%D%/cmd/doctor/trial.h \
	%D%/cmd/dump.c \
	%D%/cmd/ibdump.c \
	%D%/cmd/list.c \
	%D%/cmd/print.c \
	%D%/cmd/programs.c \
	%D%/cmd/programs.h \
	%D%/cmd/report.c \
	%D%/cmd/run.c \
	%D%/common/record.h \
	%D%/common/say.c \
	%D%/common/say.h \
	%D%/findings/audit.c \
	%D%/findings/audit.h \
	%D%/findings/lacks.c \
	%D%/findings/lacks.h \
	%D%/findings/layers.c \
	%D%/findings/layers.h \
	%D%/findings/notes.c \
	%D%/findings/notes.h \
	%D%/findings/summary.c \
	%D%/findings/summary.h \
	%D%/findings/verdict.c \
	%D%/findings/verdict.h \
	%D%/findings/words.c \
	%D%/findings/words.h \
	%D%/render/html.c \
	%D%/render/json-text.h \
	%D%/render/json.c \
	%D%/render/output.h \
	%D%/render/packet/describe.c \
	%D%/render/packet/describe.h \
	%D%/render/packet/iwarp.c \
	%D%/render/packet/line.c \
	%D%/render/packet/line.h \
	%D%/render/packet/other.c \
	%D%/render/packet/rdma.c \
	%D%/render/packet/stamp.c \
	%D%/render/packet/stamp.h \
	%D%/render/text.c \
	%D%/render/violations.c
RDMACAP_CPPFLAGS = -I$(srcdir)/rdmacap $(RDMACAP_CFLAGS:-I%=-isystem%) \
	-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_56 -DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_56 \
	-DPAGE_PATH=\"$(srcdir)/rdmacap/render/page.html\"
librdmacap_a_CPPFLAGS = $(AM_CPPFLAGS) $(RDMACAP_CPPFLAGS)
rdmacap/render/librdmacap_a-html.$(OBJEXT): rdmacap/render/page.html
EXTRA_DIST += %D%/render/page.html

bin_PROGRAMS = bin/rdmacap
bin_rdmacap_SOURCES = %D%/cmd/main.c $(LOADER)
bin_rdmacap_CPPFLAGS = $(librdmacap_a_CPPFLAGS)
bin_rdmacap_LDADD = librdmacap.a libcommon.a $(LIBRARY) $(RDMACAP_LIBS)
bin_rdmacap_LDFLAGS = -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/../lib/pcap-rdma'
