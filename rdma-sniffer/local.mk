noinst_LIBRARIES += libcommon.a libhost.a libsniffer.a

# These need no RDMA library. libpcap and rdmacap have them too, and the loader.
LOADER = %D%/loader.c %D%/loader.h
libcommon_a_SOURCES = \
	%D%/base/capability.h \
	%D%/base/message.c \
	%D%/base/message.h \
	%D%/base/number.c \
	%D%/base/number.h \
	%D%/base/packet.h \
	%D%/base/places.c \
	%D%/base/places.h \
	%D%/base/util.h \
	%D%/wire/checksum.h \
	%D%/wire/headers.h \
	%D%/wire/icrc.c \
	%D%/wire/icrc.h \
	%D%/wire/iwarp.c \
	%D%/wire/iwarp.h \
	%D%/wire/layers.h \
	%D%/wire/link.c \
	%D%/wire/mad.c \
	%D%/wire/mad.h \
	%D%/wire/network.c \
	%D%/wire/opcode.c \
	%D%/wire/opcode.h \
	%D%/wire/packet.h \
	%D%/wire/rules.c \
	%D%/wire/rules.h \
	%D%/wire/sequence.c \
	%D%/wire/sequence.h \
	%D%/wire/terminate.c \
	%D%/wire/transport.c \
	%D%/wire/tunnel.c \
	%D%/filter/assembler.c \
	%D%/filter/assembler.h \
	%D%/filter/compile.c \
	%D%/filter/compile.h \
	%D%/filter/decode.c \
	%D%/filter/display.c \
	%D%/filter/display.h \
	%D%/filter/filter.h \
	%D%/filter/fused.h \
	%D%/filter/generate.c \
	%D%/filter/match.c \
	%D%/filter/parse.c \
	%D%/filter/run.c \
	%D%/filter/run.h \
	%D%/filter/shortcut.c \
	%D%/filter/shortcut.h \
	%D%/filter/simplify.c \
	%D%/filter/simplify.h \
	%D%/filter/step.h \
	%D%/filter/word.h

libhost_a_SOURCES = \
	%D%/host/counters.c \
	%D%/host/counters.h \
	%D%/host/driver.c \
	%D%/host/driver.h \
	%D%/host/environment.c \
	%D%/host/environment.h \
	%D%/host/interface.c \
	%D%/host/interface.h \
	%D%/host/name.c \
	%D%/host/name.h \
	%D%/host/netdevs.c \
	%D%/host/netdevs.h \
	%D%/host/netlink.c \
	%D%/host/netlink.h \
	%D%/host/port.c \
	%D%/host/port.h \
	%D%/host/refusal.h \
	%D%/host/sysfs.c \
	%D%/host/sysfs.h

libsniffer_a_SOURCES = \
	%D%/disarm.c \
	%D%/engine.c \
	%D%/list.c \
	%D%/sniffer.c \
	%D%/sniffer.h \
	%D%/survey.c \
	%D%/source/chelsio.c \
	%D%/source/direction.c \
	%D%/source/direction.h \
	%D%/source/hardware.c \
	%D%/source/hardware.h \
	%D%/source/merge.c \
	%D%/source/merge.h \
	%D%/source/netdev.c \
	%D%/source/netdev.h \
	%D%/source/open.c \
	%D%/source/open.h \
	%D%/source/origin.c \
	%D%/source/origin.h \
	%D%/source/plan.c \
	%D%/source/plan.h \
	%D%/source/rxe.c \
	%D%/source/silent.c \
	%D%/source/siw.c \
	%D%/source/source.c \
	%D%/source/source.h \
	%D%/source/view/decap.c \
	%D%/source/view/erf.c \
	%D%/source/view/ipoib.c \
	%D%/source/view/view.h \
	%D%/keeper/client.c \
	%D%/keeper/client.h \
	%D%/keeper/protocol.h \
	%D%/keeper/record.h \
	%D%/keeper/rxe-record.h \
	%D%/verbs/adapter.c \
	%D%/verbs/adapter.h \
	%D%/verbs/clock.c \
	%D%/verbs/clock.h \
	%D%/verbs/flow.c \
	%D%/verbs/flow.h \
	%D%/verbs/loss.c \
	%D%/verbs/loss.h \
	%D%/verbs/ptp.c \
	%D%/verbs/ptp.h \
	%D%/verbs/ring/barrier.h \
	%D%/verbs/ring/devx.c \
	%D%/verbs/ring/devx.h \
	%D%/verbs/ring/direct.c \
	%D%/verbs/ring/mlx5.c \
	%D%/verbs/ring/mlx5.h \
	%D%/verbs/ring/open.c \
	%D%/verbs/ring/queues.c \
	%D%/verbs/ring/queues.h \
	%D%/verbs/ring/ring.c \
	%D%/verbs/ring/ring.h \
	%D%/verbs/ring/striding.c \
	%D%/verbs/ring/verbs.c \
	%D%/verbs/segment.h

ENGINE_ARCHIVES = libsniffer.a libhost.a libcommon.a

# It and the keeper lie beside the library.
private_PROGRAMS = lib/pcap-rdma-engine.so lib/pcap-rdma-keeper
lib_pcap_rdma_engine_so_SOURCES =
lib_pcap_rdma_engine_so_LDADD = $(ENGINE_ARCHIVES) $(LIBRARY) $(VERBS_LIBS) $(NETLINK_LIBS)
lib_pcap_rdma_engine_so_LDFLAGS = -shared -Wl,-u,sniffer_engine,-z,defs,--as-needed

lib_pcap_rdma_keeper_SOURCES = \
	%D%/keeper/chelsio.c \
	%D%/keeper/gateway.c \
	%D%/keeper/gateway.h \
	%D%/keeper/infiniband.c \
	%D%/keeper/job.c \
	%D%/keeper/job.h \
	%D%/keeper/main.c \
	%D%/keeper/privileges.c \
	%D%/keeper/protocol.h \
	%D%/keeper/record.c \
	%D%/keeper/record.h \
	%D%/keeper/rxe-record.h
if EBPF
lib_pcap_rdma_keeper_SOURCES += %D%/keeper/rxe.c
else
lib_pcap_rdma_keeper_SOURCES += %D%/keeper/no-ebpf.c
endif
lib_pcap_rdma_keeper_LDADD = libhost.a libcommon.a $(NETLINK_LIBS) $(BPF_LIBS)

# rxe.c includes the compiled eBPF program.
%D%/keeper/rxe.$(OBJEXT): %D%/keeper/rxe.bpf.o
%D%/keeper/rxe.bpf.o: %D%/keeper/rxe.bpf.c %D%/keeper/rxe-record.h
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(CLANG) -target bpf -O2 -g -Wall $(WERROR) $(BPF_CFLAGS) \
		-ffile-prefix-map=$(abs_builddir)=. -idirafter /usr/include/`$(CC) -dumpmachine` -c -o $@ $<
CLEANFILES += %D%/keeper/rxe.bpf.o
EXTRA_DIST += %D%/keeper/rxe.bpf.c
