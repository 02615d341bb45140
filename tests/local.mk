TEST_CPPFLAGS = $(AM_CPPFLAGS) $(RDMACAP_CPPFLAGS) -I$(srcdir)/tests/emulator -DCAPTURES=\"$(abs_srcdir)/tests/captures\"
EMULATOR = tests/emulator/libemulator.so

# The emulator goes first, so that it stands in front of the C library.
ON_EMULATOR = $(EMULATOR) $(LIBRARY)
RUN_PATH = -Wl,--no-as-needed,--enable-new-dtags,-rpath,'$(abs_builddir)/lib:$(abs_builddir)/tests/emulator'

noinst_PROGRAMS += tests/emulator/libemulator.so tests/emulator/emulate

tests_emulator_libemulator_so_SOURCES = \
	%D%/emulator/bnxt.c \
	%D%/emulator/clock.c \
	%D%/emulator/counters.c \
	%D%/emulator/device.h \
	%D%/emulator/devx.c \
	%D%/emulator/emulator.h \
	%D%/emulator/firmware.c \
	%D%/emulator/host.c \
	%D%/emulator/ioctl.c \
	%D%/emulator/mlx4.c \
	%D%/emulator/mlx5.c \
	%D%/emulator/objects.c \
	%D%/emulator/preload.c \
	%D%/emulator/queues.c \
	%D%/emulator/receive.c \
	%D%/emulator/spec.c \
	%D%/emulator/tracer.c \
	%D%/emulator/traffic.c \
	%D%/emulator/uverbs.c
# It stands for the hardware: it runs before a sanitizer is ready, and its writes are DMA.
$(tests_emulator_libemulator_so_OBJECTS): override CFLAGS += -fno-sanitize=all -fno-optimize-sibling-calls
tests_emulator_libemulator_so_LDFLAGS = -shared -pthread -Wl,-soname,libemulator.so
tests_emulator_libemulator_so_LDADD = -ldl

tests_emulator_emulate_LDADD = $(EMULATOR)
tests_emulator_emulate_LDFLAGS = $(RUN_PATH)

check_PROGRAMS = tests/tools/opener
tests_tools_opener_LDADD = $(LIBRARY)
tests_tools_opener_LDFLAGS = $(RUN_PATH)

check_PROGRAMS += tests/lab/orphan
tests_lab_orphan_LDADD = $(VERBS_LIBS) -lpthread

SCRIPT_TESTS = tests/lab/lab.sh tests/tools/dump.sh tests/tools/print.sh tests/tools/report.sh \
	tests/tools/audit.sh tests/tools/files.sh tests/tools/setup.sh tests/tools/package.sh \
	tests/tools/library.sh tests/tools/tcpdump.sh tests/tools/wireshark.sh \
	tests/tools/recorder.sh
TESTS = tests/unit/unit $(SCRIPT_TESTS)
AM_TESTS_ENVIRONMENT = export BUILD='$(abs_builddir)' SOURCE='$(abs_srcdir)' \
	SONAME='$(SONAME)' SYSTEM_LIBPCAP='$(SYSTEM_LIBPCAP)' \
	TSAN_OPTIONS='suppressions=$(abs_srcdir)/tests/emulator/races.supp:die_after_fork=0';
EXTRA_DIST += $(SCRIPT_TESTS) tests/tools/common.sh tests/tools/against_tshark.py \
	tests/tools/packets.py tests/tools/wrappings.py tests/tools/reports.py \
	tests/tools/short-lived.py tests/simulator \
	tests/captures tests/emulator/README.md tests/emulator/races.supp

check_PROGRAMS += tests/unit/unit
tests_unit_unit_SOURCES = \
	%D%/unit/comments.c \
	%D%/unit/decoding.c \
	%D%/unit/faults.c \
	%D%/unit/filter.c \
	%D%/unit/histories.c \
	%D%/unit/hosts.c \
	%D%/unit/infiniband.c \
	%D%/unit/interfaces.c \
	%D%/unit/keeper.c \
	%D%/unit/loss.c \
	%D%/unit/main.c \
	%D%/unit/merging.c \
	%D%/unit/opening.c \
	%D%/unit/owners.c \
	%D%/unit/promises.c \
	%D%/unit/reading.c \
	%D%/unit/recording.c \
	%D%/unit/samples.c \
	%D%/unit/samples.h \
	%D%/unit/starving.c \
	%D%/unit/starving.h \
	%D%/unit/support.c \
	%D%/unit/support.h \
	%D%/unit/threads.c \
	%D%/unit/time.c \
	%D%/unit/veth.c \
	%D%/unit/waiting.c \
	%D%/unit/words.c \
	%D%/unit/wraps.c
tests_unit_unit_SOURCES += $(LOADER)
tests_unit_unit_CPPFLAGS = $(TEST_CPPFLAGS) $(CHECK_CFLAGS)
tests_unit_unit_LDADD = $(ON_EMULATOR) librdmacap.a $(ENGINE_ARCHIVES) $(VERBS_LIBS) $(NETLINK_LIBS) $(RDMACAP_LIBS) $(CHECK_LIBS) -ldl
tests_unit_unit_LDFLAGS = $(RUN_PATH)

check-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(check_PROGRAMS)

# The peer is the same libpcap source with its own RDMA module in the slot.
PEER = tests/bench/peer/$(SONAME)
$(PEER): libpcap/core.a
	$(AM_V_CCLD)$(call link_libpcap,libpcap/pcap-rdmasniff.o $(VERBS_LIBS))

EXTRA_PROGRAMS = tests/bench/crc tests/bench/mirror tests/bench/reader tests/bench/stalled
tests_bench_reader_SOURCES = %D%/bench/bare.c %D%/bench/bare.h %D%/bench/reader.c
tests_bench_reader_CPPFLAGS = $(TEST_CPPFLAGS)
tests_bench_reader_LDADD = $(ON_EMULATOR) $(ENGINE_ARCHIVES) $(VERBS_LIBS) $(NETLINK_LIBS)
tests_bench_reader_LDFLAGS = $(RUN_PATH)
tests_bench_crc_LDADD = $(RDMACAP_LIBS)
tests_bench_mirror_LDADD = $(LIBRARY)
tests_bench_mirror_LDFLAGS = $(RUN_PATH)
tests_bench_stalled_CPPFLAGS = $(TEST_CPPFLAGS)
tests_bench_stalled_LDADD = $(ON_EMULATOR)
tests_bench_stalled_LDFLAGS = $(RUN_PATH)
CLEANFILES += $(PEER) $(EXTRA_PROGRAMS)
EXTRA_DIST += tests/bench/bench.sh tests/bench/flows.py tests/lab

bench-programs: all
	$(MAKE) $(AM_MAKEFLAGS) $(PEER) $(EXTRA_PROGRAMS)

bench: bench-programs check-programs
	@$(AM_TESTS_ENVIRONMENT) $(srcdir)/tests/bench/bench.sh $(SECTIONS)

lint: all
	@$(srcdir)/build-aux/lint $(srcdir) -std=gnu11 $(DEFS) $(TEST_CPPFLAGS) $(CHECK_CFLAGS) \
		`cat libpcap/module.flags`

.PHONY: bench bench-programs check-programs lint

SCRIPT_TESTS += tests/tools/cluster.sh
EXTRA_DIST += tests/tools/slurm.sh

SCRIPT_TESTS += tests/tools/text.sh tests/tools/watch.sh
check_PROGRAMS += tests/tools/watcher
tests_tools_watcher_SOURCES = tests/tools/watcher.c $(LOADER)
tests_tools_watcher_CPPFLAGS = $(librdmacap_a_CPPFLAGS)
tests_tools_watcher_LDADD = $(bin_rdmacap_LDADD)
tests_tools_watcher_LDFLAGS = $(RUN_PATH)
