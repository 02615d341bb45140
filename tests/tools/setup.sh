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
	doctor 1 "rootless container" mlx5_0 unshare -Ur
	doctor 1 "has no sniffer in its firmware or driver" bnxt_re0
	doctor 0 "A capture will work." mlx5_0,switchdev
	doctor 1 "ip link set ens0 up" mlx5_0,switchdev,down
	doctor 0 "A capture will work." mlx5_0,container
	doctor 0 "A capture will work." mlx5_0,real-time
	doctor 0 "bonds ens0, ens0b, and may be shown" mlx5_bond_0,bond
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

test_a_lack_of_descriptors_is_never_taken_for_something_else() {
	local command limit refusals

	for command in list "doctor mlx5_0" "disarm mlx5_0"; do
		# shellcheck disable=SC2086
		bare mlx5_0,ib -- rdmacap $command | grep mlx5_0 >whole
		refusals=0
		for limit in {4..20}; do
			# shellcheck disable=SC2086
			if bare mlx5_0,ib -- prlimit "--nofile=$limit" rdmacap $command >out 2>&1; then
				same "$(cat whole)" "$(grep mlx5_0 out)"
			else
				has out "raise ulimit -n"
				refusals=$((refusals + 1))
			fi
		done
		[ "$refusals" != 0 ] && [ "$refusals" != 17 ]
	done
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

# selftest NAME SPEC: in the background, since it mostly waits. Its output and status go to NAME.
selftest() {
	{ bare "$2,wait=10,repeat" -- rdmacap doctor --selftest "${2%%,*}" && echo passed || echo failed; } >"$1" 2>&1 &
}

# The table's rows.
trials() {
	sed -n '/^Trial/,/^$/p' "$1" | sed '1d; /^$/d'
}

test_the_selftest_is_right_on_each_kind_of_host() {
	local traffic=replay=$captures/rc-mixed.pcap file

	selftest plain "mlx5_0,counting,sniffers=2,$traffic"
	selftest switchdev "mlx5_0,counting,switchdev,$traffic"
	selftest bond "mlx5_bond_0,counting,bond,$traffic"
	selftest container "mlx5_0,container,$traffic"
	wait
	selftest real-time "mlx5_0,counting,real-time,$traffic"
	selftest mlx4 "mlx4_0,counting,$traffic"
	selftest roce-off "mlx5_0,counting,roce-off,no-clock,$traffic"
	selftest infiniband "mlx5_0,ib,burst=60"
	wait
	selftest vf "mlx5_0,vf,$traffic"
	selftest blind "mlx5_0,counting,half-blind,$traffic"
	wait
	for file in plain switchdev bond real-time; do
		same "9 passed" "$(trials "$file" | grep -c ' ok$') $(tail -n 1 "$file")" || fail "$(cat "$file")"
		grep -E '^Overflow +counter private; [0-9]+ seen, [1-9][0-9]* dropped' "$file"
		grep -E '^Null region +[1-9][0-9]* sent and [1-9][0-9]* received frames, 0 with a wrong' "$file"
		grep -E '^Striding, by RSS +[1-9][0-9]* sent and [1-9][0-9]* received' "$file"
		has "$file" "the port's out_of_buffer rose by 0"
		! grep -F 10.0.0 "$file" || fail "it shows an address"
	done
	grep -E '^verbs +verbs +shared +cycles' plain
	has plain "2 of 4 were given packets; then:"
	has switchdev "accepted on a physical function in switchdev mode"
	has bond "member 2 carried"
	grep -E "^Time +real time;" real-time
	grep -E "^Adapter's clock +real time; 3[67]\.[0-9]+ s ahead" real-time
	grep -E "^Time +cycles by PTP;" roce-off
	for file in container roce-off; do
		same "7 passed" "$(trials "$file" | grep -c 'not comparable$') $(tail -n 1 "$file")" || fail "$(cat "$file")"
	done
	same passed "$(tail -n 1 mlx4)" || fail "$(cat mlx4)"
	grep -E '^default .* ok$' mlx4
	grep -E '^Direction 0 alone +0 sent and [1-9]' infiniband
	has vf "refused on a virtual function or subfunction, with errno 95"
	has blind "packets missing"
	same "failed failed" "$(tail -qn 1 vf blind | xargs)"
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
	install -D -t lib/pcap-rdma "$build/lib/$SONAME" "$build"/lib/pcap-rdma-{keeper,engine.so}
	setcap cap_net_raw+ep bin/dumpcap
	! setpriv --reuid 65534 bin/rdmacap run bin/dumpcap -v 2>err || fail "it ran"
	has err "ignores LD_LIBRARY_PATH"
}

test_completion_offers_commands_flags_and_ports() {
	# shellcheck disable=SC2016
	local try='. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _rdmacap "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"'

	same report "$(bash -c "$try" "$build/lib/rdmacap" rdmacap re)"
	same "--until --until-finding" "$(bash -c "$try" "$build/lib/rdmacap" rdmacap dump --un)"
	same mlx5_0 "$(bare mlx5_0 -- bash -c "$try" "$build/lib/rdmacap" rdmacap print -i '')"
}

run_tests
