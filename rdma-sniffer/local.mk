noinst_LIBRARIES += libsniffer.a

libsniffer_a_SOURCES = \
	%D%/adapter.c \
	%D%/adapter.h \
	%D%/capability.h \
	%D%/clock.c \
	%D%/clock.h \
	%D%/counters.c \
	%D%/counters.h \
	%D%/direction.c \
	%D%/direction.h \
	%D%/environment.c \
	%D%/environment.h \
	%D%/exhaustion.c \
	%D%/exhaustion.h \
	%D%/interface.c \
	%D%/interface.h \
	%D%/list.c \
	%D%/loss.c \
	%D%/loss.h \
	%D%/merge.c \
	%D%/merge.h \
	%D%/message.c \
	%D%/message.h \
	%D%/name.c \
	%D%/name.h \
	%D%/netlink.c \
	%D%/netlink.h \
	%D%/plan.c \
	%D%/plan.h \
	%D%/port.c \
	%D%/port.h \
	%D%/ptp.c \
	%D%/ptp.h \
	%D%/refusal.h \
	%D%/sniffer.c \
	%D%/sniffer.h \
	%D%/survey.c \
	%D%/sysfs.c \
	%D%/sysfs.h \
	%D%/util.h \
	%D%/filter/assembler.c \
	%D%/filter/assembler.h \
	%D%/filter/compile.c \
	%D%/filter/compile.h \
	%D%/filter/decode.c \
	%D%/filter/filter.h \
	%D%/filter/generate.c \
	%D%/filter/parse.c \
	%D%/filter/run.c \
	%D%/filter/simplify.c \
	%D%/filter/simplify.h \
	%D%/filter/step.h \
	%D%/filter/word.h \
	%D%/ring/barrier.h \
	%D%/ring/devx.c \
	%D%/ring/devx.h \
	%D%/ring/direct.c \
	%D%/ring/mlx5.c \
	%D%/ring/mlx5.h \
	%D%/ring/open.c \
	%D%/ring/queues.c \
	%D%/ring/queues.h \
	%D%/ring/ring.c \
	%D%/ring/ring.h \
	%D%/ring/striding.c \
	%D%/ring/verbs.c \
	%D%/source/chelsio.c \
	%D%/source/hardware.c \
	%D%/source/hardware.h \
	%D%/source/netdev.c \
	%D%/source/netdev.h \
	%D%/source/open.c \
	%D%/source/open.h \
	%D%/source/rxe.c \
	%D%/source/silent.c \
	%D%/source/siw.c \
	%D%/source/source.c \
	%D%/source/source.h \
	%D%/steering/flow.c \
	%D%/steering/flow.h \
	%D%/steering/keeper.c \
	%D%/steering/keeper.h \
	%D%/view/decap.c \
	%D%/view/erf.c \
	%D%/view/ipoib.c \
	%D%/view/view.h \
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
	%D%/wire/transport.c

# The engine looks for the keeper beside the library.
KEEPER = lib/pcap-rdma-keeper
private_PROGRAMS = lib/pcap-rdma-keeper
lib_pcap_rdma_keeper_SOURCES = \
	%D%/keeper/chelsio.c \
	%D%/keeper/gateway.c \
	%D%/keeper/gateway.h \
	%D%/keeper/infiniband.c \
	%D%/keeper/job.h \
	%D%/keeper/main.c \
	%D%/keeper/privileges.c \
	%D%/keeper/protocol.h \
	%D%/keeper/record.c \
	%D%/keeper/rxe-record.h \
	%D%/keeper/rxe.c
lib_pcap_rdma_keeper_LDADD = libsniffer.a $(VERBS_LIBS) $(BPF_LIBS)

# rxe.c includes the compiled eBPF program.
%D%/keeper/rxe.$(OBJEXT): %D%/keeper/rxe.bpf.o
%D%/keeper/rxe.bpf.o: %D%/keeper/rxe.bpf.c %D%/keeper/rxe-record.h
	$(AM_V_CC)$(MKDIR_P) $(@D) && $(CLANG) -target bpf -O2 -g -Wall $(WERROR) $(BPF_CFLAGS) \
		-ffile-prefix-map=$(abs_builddir)=. -idirafter /usr/include/`$(CC) -dumpmachine` -c -o $@ $<
CLEANFILES += %D%/keeper/rxe.bpf.o
EXTRA_DIST += %D%/keeper/rxe.bpf.c
