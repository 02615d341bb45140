#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# The Debian package, installed over a private copy of this system.
compgen -G "${BUILD:?}/pcap-rdma_*.deb" >/dev/null || exit 77
[ -n "${PRIVATE:-}" ] || PRIVATE=yes exec unshare -m "$0"
# shellcheck source=tests/tools/common.sh
. "${0%/*}/common.sh"

etc() {
	find /etc ! -name ld.so.cache -printf '%p %y %m %l\n' | sort
	cat /etc/apparmor.d/local/*
	ldconfig -p
}

test_it_works_warns_of_an_upgrade_and_leaves_nothing() {
	local system

	overlay /etc /usr /var
	# The host's own profiles stay as they are.
	ln -sf /bin/false /usr/bin/aa-enabled
	rm -f /var/lib/man-db/auto-update
	ldconfig
	etc >before
	dpkg -i "$build"/pcap-rdma_*.deb 2>err
	! grep -e pcap -e apparmor err || fail "it complained"
	"$build/tests/emulator/emulate" mlx5_0,ib,burst=3 -- timeout 20 tcpdump -i rdma:mlx5_0 -c 3 2>err
	has err "3 packets captured"
	setcap cap_net_raw,cap_net_admin+ep "$tools/dumpcap"
	setpriv --reuid 65534 dumpcap -i rdma:nothing -w - 2>err || true
	has err "rdma:nothing"
	setpriv --reuid 65534 /usr/bin/rdmacap doctor >out || true
	has out "dumpcap loads /usr/lib/pcap-rdma/"

	system=$(dpkg-query -W -f '${Package} ${db:Status-Status}\n' 'libpcap0.8*' | awk '$2 == "installed" && !/dev/ { print $1 }')
	mkdir -p newer/DEBIAN
	dpkg -s "$system" | sed '/^Status:/d; s/^Version: .*/&+deb99u1/' >newer/DEBIAN/control
	cp -P --parents "$(realpath "${SYSTEM_LIBPCAP%/*}")"/libpcap.so.* newer
	dpkg-deb -b newer
	dpkg -i newer.deb 2>err
	has err "+deb99u1; in its source, run ./quickstart install"
	/usr/bin/rdmacap doctor >out || true
	has out "+deb99u1"

	dpkg -r pcap-rdma
	same "$(cat before)" "$(etc)"
	[ ! -e /usr/lib/pcap-rdma ]
}

run_tests
