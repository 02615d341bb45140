# One Makefile for the whole tree; each large folder keeps its own part.
WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wundef -Wvla -Wwrite-strings -Wno-format-truncation $(WERROR)
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/rdma-sniffer -isystem libpcap $(VERBS_CFLAGS) $(NETLINK_CFLAGS)
# A vector load of fields that were just stored one by one waits for those stores to finish.
AM_CFLAGS = -std=gnu11 -fno-tree-slp-vectorize -fPIC -fvisibility=hidden $(WARNINGS)
DEFS = -DVERSION=\"$(VERSION)\"
ARFLAGS = cr

LIBRARY = lib/$(SONAME)

BUILT_SOURCES = libpcap/core.a
CLEANFILES = $(LIBRARY) lib/check-libpcap lib/pcap-rdma lib/rdmacap
EXTRA_DIST = LICENSE quickstart build-aux/build-libpcap build-aux/lint build-aux/check-layers CHANGELOG.md \
	.clang-format .clang-tidy doc \
	build-aux/check-libpcap.in build-aux/rdmacap.bash build-aux/roots.sh build-aux/steps.sh \
	CONTRIBUTING.md debian packaging tests/portable .ci/run
noinst_LIBRARIES = libmodule.a
noinst_PROGRAMS =
dist_man_MANS = doc/pcap-rdma.7 doc/rdmacap.1

include rdma-sniffer/local.mk
include rdmacap/local.mk
include tests/local.mk
include tests/tools/local.mk
include tests/bench/local.mk
include tests/fuzz/local.mk

# Sanitizers are for our code: what they would find in libpcap is not ours to mend.
# Its objects are edited, which link-time optimisation would undo; Ubuntu turns that on by default.
libpcap/core.a: $(srcdir)/build-aux/build-libpcap config.status
	$(AM_V_GEN)CC='$(CC)' AR='$(AR)' OBJCOPY='$(OBJCOPY)' OBJDUMP='$(OBJDUMP)' CPPFLAGS='$(CPPFLAGS)' \
		CFLAGS='$(filter-out -fsanitize=%,$(CFLAGS)) -fno-lto' LDFLAGS='$(LDFLAGS)' \
		$(srcdir)/build-aux/build-libpcap \
		'$(LIBPCAP_SOURCE)' libpcap '$(SYSTEM_LIBPCAP)' $(LIBPCAP_HOST) $(LIBPCAP_OPTIONS)

libmodule_a_SOURCES = pcap-rdma.c pcap-rdma.h $(LOADER)
libmodule_a_CPPFLAGS = $(AM_CPPFLAGS) @libpcap/module.flags

# $(call link_libpcap,SLOT): libpcap with these objects in its RDMA slot.
link_libpcap = $(MKDIR_P) $(@D) && $(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ \
	-Wl,-soname,$(SONAME),-z,defs,-Bsymbolic-functions,--as-needed \
	-Wl,--whole-archive libpcap/core.a -Wl,--no-whole-archive $(1) \
	@libpcap/link.flags $(LIBS)

$(LIBRARY): libpcap/core.a libmodule.a libcommon.a
	$(AM_V_CCLD)$(call link_libpcap,libmodule.a libcommon.a)

# The build tree has the installed layout too, in which rdmacap finds its library.
all-local: $(LIBRARY)
	@ln -sfn . lib/pcap-rdma

privatedir = $(exec_prefix)/lib/pcap-rdma
private_DATA = $(LIBRARY)
private_SCRIPTS = lib/check-libpcap
completiondir = $(datadir)/bash-completion/completions
completion_DATA = lib/rdmacap
dist_doc_DATA = CHANGELOG.md README.md doc/cluster.md doc/extract.md doc/install.md doc/owners.md \
	doc/packages.md doc/page.md doc/page.png doc/paths.md doc/performance.md doc/recipes.md \
	doc/recordings.md doc/report.md doc/scrub.md doc/storage.md doc/troubleshooting.md doc/watching.md \
	doc/wireshark.md

# debian/rules installs the unit where its release of systemd looks for it.
dist_pkgdata_DATA = monitoring/alerts.yml monitoring/rdmacap-monitor@.service
EXTRA_DIST += monitoring/alerts-test.yml

lib/rdmacap: build-aux/rdmacap.bash
	$(AM_V_GEN)$(MKDIR_P) lib && cp $< $@

lib/check-libpcap: build-aux/check-libpcap.in libpcap/core.a
	$(AM_V_GEN)$(MKDIR_P) lib && if [ '$(LIBPCAP_SOURCE)' = apt ]; then \
		packaged=yes built=`dpkg-parsechangelog -l libpcap/debian/changelog -S Version`; \
	else packaged=no built=`cat libpcap/VERSION*`; fi && \
	sed "s|[@]BUILT@|$$built|; s|[@]PACKAGED@|$$packaged|; s|[@]SYSTEM_LIBPCAP@|$(SYSTEM_LIBPCAP)|" \
		$< >$@ && chmod +x $@

distclean-local:
	rm -rf libpcap libpcap.log lab prometheus deb fuzz address thread \
		roots tarball-* rhel-8 rhel-9 ubuntu-22.04
