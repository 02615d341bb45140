#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# make install, and rdmacap list, doctor and run.
# shellcheck source=tests/tools/common.sh
. "${0%/*}/common.sh"

# Like `on`, but the system's libpcap stays in place.
bare() {
	timeout 60 "$build/tests/emulator/emulate" "$@"
}

# doctor STATUS TEXT SPEC [COMMAND-THAT-RUNS-THE-REST...]
doctor() {
	local status=0

	bare "$3" -- "${@:4}" rdmacap doctor "${3%%,*}" >out 2>&1 || status=$?
	has out "$2"
	same "$1" "$status"
}

test_list_says_how_or_why_not() {
	local -a host=(mlx5_0 "mlx5_1,ib,down" "mlx5_2,vf=mlx5_0" "irdma0,driver=ice" "mlx4_0,no-steering")

	bare "${host[@]}" -- rdmacap list --json >out
	same "rdma:irdma0 Ethernet null null true
rdma:mlx4_0 Ethernet null null true
rdma:mlx5_0 Ethernet sniffer flow null false
rdma:mlx5_1 InfiniBand firmware sniffer null false
rdma:mlx5_2 Ethernet null mlx5_0 true" \
		"$(jq -r '.[] | "\(.name) \(.link_layer) \(.method) \(.parent) \(.why_not != null)"' out)"
	bare "${host[@]}" -- rdmacap list >out
	grep -E '^rdma:mlx5_0 +ens0 +Ethernet +active +100 0000:.* sniffer flow$' out
	has out "no: rdma:mlx5_2 is a virtual function"
}

test_the_doctor_finds_each_problem() {
	# shellcheck disable=SC2016
	local put='mkdir -p "$SYSFS_PATH/${1%/*}"; echo "$2" >"$SYSFS_PATH/$1"; shift 2; exec "$@"'

	doctor 0 "A capture will work." mlx5_0
	has out "sudo rdmacap run tcpdump"
	doctor 0 "tcpdump loads $build/lib/" mlx5_0 env "LD_LIBRARY_PATH=$build/lib"
	doctor 1 "modprobe ib_uverbs" mlx5_0,no-uverbs
	doctor 1 "install ibverbs-providers" mlx5_0,no-provider
	doctor 1 "pass that device in" mlx5_0,no-node
	doctor 1 "log_num_mgm_entry_size=-1" mlx4_0,no-steering
	doctor 1 "capture on the host" mlx5_0,vf
	doctor 1 "ip link set ens0 up" mlx5_0,down
	doctor 1 "you lack CAP_NET_RAW" mlx5_0 setpriv --bounding-set -net_raw
	doctor 0 "limit is 64 KiB" mlx5_0 prlimit --memlock=65536
	doctor 1 "kernel lockdown" mlx5_0,ib sh -c "$put" - kernel/security/lockdown "none [integrity]"
	doctor 0 "SELinux is enforcing" mlx5_0 sh -c "$put" - fs/selinux/enforce 1
}

test_the_doctor_sees_a_sniffer_in_use_and_one_left_armed() {
	cat >script <<-'EOF'
		rdmacap dump -w got 2>err &
		until grep -q listening err; do sleep 0.05; done
		rdmacap doctor >busy
		keeper=$(grep -las "SYSFS_PATH=$SYSFS_PATH" $(pgrep -f 'pcap-rdma-keeper infiniband' | sed 's|.*|/proc/&/environ|') | cut -d/ -f3)
		kill -STOP $!
		kill -KILL $keeper $!
		while [ -e "/proc/$keeper/fd/0" ] || [ -e "/proc/$!/fd/0" ]; do sleep 0.05; done
		rdmacap doctor >left
		rdmacap disarm mlx5_0
		rdmacap doctor >clean
	EOF
	bare mlx5_0,ib -- bash script
	has busy "takes one capture at a time, and has one"
	has left "run rdmacap disarm rdma:mlx5_0"
	! grep armed clean || fail "it is still armed"
}

test_the_doctor_follows_a_mirror_ports_link() {
	unshare -nm sh -ec 'mount -t sysfs sysfs /sys
		ip link add name near up type veth peer name far
		rdmacap doctor near >down || true
		ip link set dev far up
		rdmacap doctor near >up'
	has down "rdma:near has no link"
	has up "rdma:near has a link, and is captured through its interface"
}

test_the_doctor_reads_enable_roce() {
	printf '#!/bin/sh\ncat answer\n' >devlink
	chmod +x devlink
	printf 'pci/x:\n  name enable_roce type generic\n    values:\n      cmode driverinit value true\n' >answer
	PATH=$PWD:$PATH doctor 0 "name enable_roce value false cmode driverinit && devlink dev reload pci/0000:" mlx5_0
	echo "kernel answers: Invalid argument" >answer
	PATH=$PWD:$PATH doctor 0 "too old" mlx5_0
}

test_the_selftest_passes_on_true_counters_and_fails_on_others() {
	local traffic=replay=$captures/rc-mixed.pcap,wait=5,repeat

	bare "mlx5_0,counting,$traffic" -- rdmacap doctor --selftest mlx5_0 >out
	same "default -s verbs striding sent received" "$(awk '$NF == "ok" { print $1 }' out | xargs)"
	! grep -F 10.0.0 out || fail "it shows an address"
	! bare "mlx4_0,$traffic" -- rdmacap doctor --selftest mlx4_0 >out || fail "it passed"
	has out "more than counted"
}

test_an_installed_tree_can_be_moved_and_runs_other_programs() {
	local file=$captures/iwarp-rping.pcap program

	MAKEFLAGS='' make -s -C "$build" install "DESTDIR=$PWD/staged" >/dev/null
	mv staged "a b"
	program=$(find "$PWD/a b" -path '*/bin/rdmacap')
	same 0 "$(find "a b" -name 'libpcap*' ! -path '*/pcap-rdma/*' | wc -l)"
	bare mlx5_0,ib,burst=3 -- "$program" run tshark -i rdma:mlx5_0 -c 3 -Y infiniband >out 2>err
	same 3 "$(wc -l <out)"
	bare "mlx5_0,replay=$file" -- "$program" run ngrep -q -d rdma:mlx5_0 -n 1 'MPA ID Req' tcp >out 2>err
	has out "MPA ID Req Frame"
	bare "mlx5_0,replay=$file,after=seen,signal=9" -- "$program" run tcpflow -o flows -i rdma:mlx5_0 2>err &
	eventually grep -rqa "MPA ID Req Frame" flows
	touch seen
	wait $! || true
	same 1100 "$(bare mlx5_0,burst=1 -- "$program" run /usr/bin/python3 -c \
		'import pcapy; print(pcapy.open_live("rdma:mlx5_0", 99, 0, 5000).next()[0].getlen())')"
}

test_run_says_when_it_cannot_work() {
	echo 'int main(void) { return 0; }' | cc -static -x c -o static -
	! rdmacap run ./static 2>err || fail "it ran"
	has err "linked statically"
	mkdir bin
	cp -r "$build/bin/rdmacap" "$(command -v dumpcap)" bin
	install -D -t lib/pcap-rdma "$build/lib/$SONAME" "$build/lib/pcap-rdma-keeper"
	setcap cap_net_raw+ep bin/dumpcap
	! setpriv --reuid 65534 bin/rdmacap run bin/dumpcap -v 2>err || fail "it ran"
	has err "ignores LD_LIBRARY_PATH"
}

test_completion_offers_commands_flags_and_ports() {
	# shellcheck disable=SC2016
	local try='. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _rdmacap "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"'

	same report "$(bash -c "$try" "$build/lib/rdmacap" rdmacap re)"
	same --until "$(bash -c "$try" "$build/lib/rdmacap" rdmacap dump --un)"
	same mlx5_0 "$(bare mlx5_0 -- bash -c "$try" "$build/lib/rdmacap" rdmacap print -i '')"
}

run_tests
