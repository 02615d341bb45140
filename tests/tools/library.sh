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
		"$(needed "$ours" | grep -Ev 'libibverbs|libmlx5|libnl-3')"
}

test_it_has_the_same_other_devices() {
	same "$(tcpdump -D | grep -v 'RDMA sniffer' | cut -d. -f2-)" \
		"$(on -- tcpdump -D | cut -d. -f2-)"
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
