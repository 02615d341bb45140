# Everything but main(), so that tests can link it too.
noinst_LIBRARIES += librdmacap.a
librdmacap_a_SOURCES = \
	%D%/command.c \
	%D%/command.h \
	%D%/disarm.c \
	%D%/input.c \
	%D%/input.h \
	%D%/json.h \
	%D%/live.c \
	%D%/live.h \
	%D%/record.h \
	%D%/selector.c \
	%D%/selector.h \
	%D%/dump/dump.c \
	%D%/dump/files.c \
	%D%/dump/files.h \
	%D%/dump/ibdump.c \
	%D%/dump/losses.c \
	%D%/dump/losses.h \
	%D%/dump/record.c \
	%D%/dump/recording.h \
	%D%/dump/spool.c \
	%D%/dump/spool.h \
	%D%/dump/writer.c \
	%D%/dump/writer.h \
	%D%/file/encode.c \
	%D%/file/encode.h \
	%D%/file/format.h \
	%D%/file/pcapng.c \
	%D%/file/reader.c \
	%D%/file/reader.h \
	%D%/file/stream.c \
	%D%/file/stream.h \
	%D%/print/describe.c \
	%D%/print/describe.h \
	%D%/print/iwarp.c \
	%D%/print/line.c \
	%D%/print/line.h \
	%D%/print/print.c \
	%D%/print/rdma.c \
	%D%/print/stamp.c \
	%D%/print/stamp.h \
	%D%/report/analysis.c \
	%D%/report/analysis.h \
	%D%/report/audit.c \
	%D%/report/audit.h \
	%D%/report/charts.c \
	%D%/report/charts.h \
	%D%/report/clock.h \
	%D%/report/flow.c \
	%D%/report/flow.h \
	%D%/report/holes.c \
	%D%/report/holes.h \
	%D%/report/html.c \
	%D%/report/json.c \
	%D%/report/latency.c \
	%D%/report/latency.h \
	%D%/report/notes.c \
	%D%/report/notes.h \
	%D%/report/output.h \
	%D%/report/pairing.c \
	%D%/report/pairing.h \
	%D%/report/pending.c \
	%D%/report/pending.h \
	%D%/report/report.c \
	%D%/report/requests.c \
	%D%/report/responses.c \
	%D%/report/summary.c \
	%D%/report/summary.h \
	%D%/report/table.c \
	%D%/report/table.h \
	%D%/report/text.c \
	%D%/report/verdict.c \
	%D%/report/verdict.h \
	%D%/report/words.c \
	%D%/report/words.h \
	%D%/setup/answers.c \
	%D%/setup/answers.h \
	%D%/setup/doctor.c \
	%D%/setup/doctor.h \
	%D%/setup/host.c \
	%D%/setup/list.c \
	%D%/setup/programs.c \
	%D%/setup/programs.h \
	%D%/setup/run.c \
	%D%/setup/selftest.c \
	%D%/setup/trial.c \
	%D%/setup/trial.h
RDMACAP_CPPFLAGS = -I$(srcdir)/rdmacap $(RDMACAP_CFLAGS:-I%=-isystem%) \
	-DPAGE_PATH=\"$(srcdir)/rdmacap/report/page.html\"
librdmacap_a_CPPFLAGS = $(AM_CPPFLAGS) $(RDMACAP_CPPFLAGS)
rdmacap/report/librdmacap_a-html.$(OBJEXT): rdmacap/report/page.html
EXTRA_DIST += %D%/report/page.html

bin_PROGRAMS = bin/rdmacap
bin_rdmacap_SOURCES = %D%/main.c
bin_rdmacap_LDADD = librdmacap.a $(LIBRARY) libsniffer.a $(VERBS_LIBS) $(RDMACAP_LIBS) -lpthread
bin_rdmacap_LDFLAGS = -Wl,--enable-new-dtags,-rpath,'$$ORIGIN/../lib/pcap-rdma'
