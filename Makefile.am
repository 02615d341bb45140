# One Makefile for the whole tree; each large folder keeps its own part.
WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wundef -Wvla -Wwrite-strings -Wno-format-truncation $(WERROR)
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/rdma-sniffer -isystem libpcap $(VERBS_CFLAGS)
AM_CFLAGS = -std=gnu11 -fPIC -fvisibility=hidden $(WARNINGS)
DEFS = -DVERSION=\"$(VERSION)\"
ARFLAGS = cr

LIBRARY = lib/$(SONAME)

BUILT_SOURCES = libpcap/core.a
CLEANFILES = $(LIBRARY)
EXTRA_DIST = LICENSE quickstart build-aux/build-libpcap build-aux/lint .clang-format .clang-tidy doc
noinst_LIBRARIES = libmodule.a
noinst_PROGRAMS =
dist_man_MANS = doc/pcap-rdma.7 doc/rdmacap.1

include rdma-sniffer/local.mk
include rdmacap/local.mk
include tests/local.mk

libpcap/core.a: $(srcdir)/build-aux/build-libpcap config.status
	$(AM_V_GEN)CC='$(CC)' AR='$(AR)' OBJCOPY='$(OBJCOPY)' CFLAGS='$(CFLAGS)' CPPFLAGS='$(CPPFLAGS)' \
		LDFLAGS='$(LDFLAGS)' $(srcdir)/build-aux/build-libpcap \
		'$(LIBPCAP_SOURCE)' libpcap '$(SYSTEM_LIBPCAP)'

libmodule_a_SOURCES = pcap-rdma.c pcap-rdma.h
libmodule_a_CPPFLAGS = $(AM_CPPFLAGS) @libpcap/module.flags

# $(call link_libpcap,SLOT): libpcap with these objects in its RDMA slot.
link_libpcap = $(MKDIR_P) $(@D) && $(CC) $(CFLAGS) $(LDFLAGS) -shared -o $@ \
	-Wl,-soname,$(SONAME),-z,defs,-Bsymbolic-functions,--as-needed \
	-Wl,--whole-archive libpcap/core.a -Wl,--no-whole-archive $(1) \
	@libpcap/link.flags $(VERBS_LIBS)

$(LIBRARY): libpcap/core.a libmodule.a libsniffer.a
	$(AM_V_CCLD)$(call link_libpcap,libmodule.a libsniffer.a)

all-local: $(LIBRARY)

distclean-local:
	rm -rf libpcap libpcap.log lab
