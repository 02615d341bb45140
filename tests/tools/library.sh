#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# The library as a stand-in for the system's, privileged programs included.
# shellcheck source=tests/tools/common.sh
. "${0%/*}/common.sh"

ours=$build/lib/$SONAME

symbols() {
	nm -D --defined-only "$1" | cut -d' ' -f2-
}

needed() {
	objdump -p "$1" | awk '$1 == "NEEDED" && $2 !~ /san\./ || $1 == "SONAME" { print $1, $2 }' | sort
}

test_it_has_the_same_soname_and_symbols() {
	same "$(symbols "$SYSTEM_LIBPCAP")" "$(symbols "$ours")"
	same "$(needed "$SYSTEM_LIBPCAP" | grep -Ev 'libibverbs|libnl-3')" \
		"$(needed "$ours")"
}

test_it_has_the_same_other_devices() {
	same "$(tcpdump -D | grep -v 'RDMA sniffer' | cut -d. -f2-)" \
		"$(on -- tcpdump -D | cut -d. -f2-)"
}

# loaded COMMAND...: the RDMA libraries that it loads, however late.
loaded() {
	rm -f trace.*
	on mlx5_0,burst=1 -- env LD_DEBUG=files LD_DEBUG_OUTPUT=trace "$@" >out 2>&1 || fail "$(cat out)"
	cat trace.* | grep -oE 'pcap-rdma-engine|libibverbs|libmlx5|libnl-3' | sort -u | xargs echo loaded:
}

test_only_rdma_loads_the_engine() {
	local all="loaded: libibverbs libmlx5 libnl-3 pcap-rdma-engine" file=$captures/vlan-prio.pcap

	same "loaded:" "$(loaded tcpdump -nr "$file" rdma qp 0x21)"
	same "loaded:" "$(loaded tcpdump -d -i lo tcp)"
	same "loaded:" "$(loaded rdmacap print -r "$file" rdma nak)"
	same "loaded:" "$(loaded rdmacap report "$file")"
	same "$all" "$(loaded tcpdump -c 1 -ni rdma:mlx5_0)"
	same "$all" "$(loaded tcpdump -D)"
	on -- env LD_DEBUG=files tcpdump -D >out 2>&1
	! grep engine out || fail "a host without RDMA loaded it"
}

test_an_engine_that_cannot_load_is_explained_and_never_sought_elsewhere() {
	mkdir lib elsewhere
	cp "$ours" lib
	cp "$build/lib/pcap-rdma-engine.so" elsewhere
	! on mlx5_0 -- env LD_LIBRARY_PATH=elsewhere:lib tcpdump -i rdma:mlx5_0 2>err || fail "it ran"
	has err "install pcap-rdma again ($PWD/lib/pcap-rdma-engine.so: cannot open"
	mv elsewhere/* lib
	: >elsewhere/libibverbs.so.1
	! on mlx5_0 -- env LD_LIBRARY_PATH=elsewhere:lib tcpdump -i mlx5_0 2>err || fail "it ran"
	has err "install rdma-core's libibverbs and providers, and libnl-3 (elsewhere/libibverbs.so.1"
	on mlx5_0 -- env LD_LIBRARY_PATH=elsewhere:lib tcpdump -D >out
	has out ".lo "
	same 30 "$(LD_LIBRARY_PATH=elsewhere rdmacap print -r "$captures/vlan-prio.pcap" udp port 4791 | wc -l)"
}

# Those that glibc 2.28 has too, in another of its libraries or under another name.
test_it_calls_nothing_that_is_newer_than_glibc_2_28() {
	local moved='^(dl(addr1?|close|error|info|open|sym)|pthread_.*|sem_.*|[fl]?stat(at)?|__libc_start_main|log2?|exp2?|pow|__isoc23_.*)$'

	objdump -T "$build"/lib/pcap-rdma-{engine.so,keeper} "$build/bin/rdmacap" >symbols
	has symbols GLIBC_2.2
	! grep -E 'GLIBC_2\.(29|[3-9][0-9])' symbols | awk '{ print $NF }' | grep -Ev "$moved" || fail "too new"
}

# The loader ignores LD_* for such a program, so it finds our library by its run path.
privileged() {
	setpriv --reuid 65534 --regid 65534 --clear-groups env "$@" ./opener rdma:mlx5_0 >out 2>&1 || true
}

test_a_program_with_file_capabilities_loads_nothing_from_the_environment() {
	local variable

	cp "$build/tests/tools/opener" .
	setcap cap_net_raw,cap_dac_read_search+ep opener
	privileged A=b
	has out "secure: 1"
	! grep -q 'is set' out || fail "a clean environment was refused"
	for variable in RDMAV_DRIVERS IBV_DRIVERS VERBS_LOG_FILE MLX5_DEBUG_FILE MLX4_X SYSFS_PATH; do
		privileged "$variable=$PWD/planted"
		has out "permission"
		has out "$variable is set, and libibverbs would obey it in this privileged program"
	done
	# Without the file capabilities the same variable is harmless, and allowed.
	on mlx5_0 -- env RDMAV_DRIVERS=mlx5 "$build/tests/tools/opener" rdma:mlx5_0 >out
	has out "opened"
}

run_tests
