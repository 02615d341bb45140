#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# What a recording states, and the isolation audit that rests on it.
# shellcheck source=tests/tools/common.sh
. "${0%/*}/common.sh"

old=$captures/recordings-v1

# audit STATUS FILE...: leaves its text in `out`, with each sentence on one line.
audit() {
	local status=0

	rdmacap report --forbid "${HOSTS:-10.0.0.1,10.0.0.2}" "${@:2}" >text 2>err || status=$?
	sed -z 's/\n  */ /g' text >out
	[[ $1 == *$status* ]] || fail "status $status for ${*:2}:" "$(cat out)"
}

# record CAPTURE DUMP-ARGUMENT...
record() {
	on "mlx5_0,replay=$1,signal=2" -- rdmacap dump "${@:2}" 2>err
}

test_version_1_recordings_keep_their_values() {
	local name expected

	while read -r name expected; do
		same "$expected" "$(rdmacap report --json "$old/$name"*.pcapng |
			jq -c '.capture | [.packets, .dropped, .port_dropped, .link_changes]')"
	done <<-'EOF'
		whole [1177,0,0,0]
		infiniband [43,0,0,0]
		dropped [409,4591,null,0]
		link-flap [100,0,0,2]
		rotated [68,0,0,0]
	EOF
}

test_a_version_1_recording_holds_only_by_its_ports_name() {
	audit 3 "$old/rxe-ping.pcapng"
	has out "its port's name does not show"
	HOSTS=10.0.0.1,10.0.0.3 audit 3 "$old/rxe-no-ebpf.pcapng"
	python wrappings.py audits
	python wrappings.py old_recording quiet rdma:mlx5_0,buffer=1M got
	audit 0 got
	cat got got | audit 3 -
	cp got part_00002
	audit 3 part_00002
	for name in rdma:mlx5_0,DECAP rdma:mlx5_0,ring=NETDEV rdma:any rdma:mlx5_0+rxe0; do
		python wrappings.py old_recording quiet "$name" got
		audit 3 got
	done
}

test_each_port_is_an_interface_that_states_its_origin() {
	on mlx5_0,burst=5 mlx5_1,size=64,burst=300000,signal=2 -- \
		rdmacap dump -i mlx5_0+mlx5_1,buffer=330K,decap -w got udp 2>err || true
	capinfos got >out
	for text in "Number of interfaces in file: 2" "Name = rdma:mlx5_1" "host: $(uname -n)" "method: sniffer flow" \
		"part: 0000000001" "leaves out: mirror-headers filtered" "Number of packets = 5"; do
		has out "$text"
	done
	same "0,$(grep -oP '\d+(?= dropped,)' err)" \
		"$(tshark -X read_format:'MIME Files Format' -r got -T fields -e pcapng.options.option.data.interface.dropped)"
	on mlx5_0,ib,lid=9,burst=1 -- rdmacap dump -c 1 -w got 2>err
	grep -aq "addresses: lid:9" got
	unshare -nm sh -ec 'mount -t sysfs sysfs /sys
		ip link add name near address 02:00:00:00:00:07 up type veth peer name far
		ip addr add 10.0.0.7/24 dev near
		rdmacap dump -i near,ring=NETDEV --duration 0.01 -w got 2>err'
	grep -aq "addresses: 02:00:00:00:00:07 10.0.0.7" got
	audit 3 got
	has out "With ring=netdev"
}

test_what_is_understood_holds_whole_rotated_piped_or_compressed() {
	python wrappings.py audits
	record quiet -w got
	audit 0 got
	mkdir parts
	record quiet -b filesize:2 -w parts/p.pcapng.zst
	set -- parts/*
	[ $# -gt 2 ]
	audit 0 parts
	cat "$@" | audit 0 -
	mv "$1" z
	audit 0 "${@:2}" z
	audit 3 got z "${@:2}"
	has out "Nobody recorded the time between"
}

test_no_wrapping_hides_a_violation() {
	local file

	python wrappings.py audits
	record wrapped -w got
	audit 4 got
	has out "318 packets went between"
	for file in hidden-*; do
		record "$file" -w got
		audit 3 got
		has out "could not be looked into"
	done
	record ends -w got
	HOSTS=10.0.0.91,10.0.0.92 audit 4 got
	record ends -w got -i mlx5_0,decap
	HOSTS=10.0.0.91,10.0.0.92 audit 3 got
}

test_no_option_hides_a_violation() {
	local options

	python wrappings.py audits
	for options in "-s "{1,14,30,34,41,42,60} -P "port 53" "-b filesize:2 -W 1"; do
		rm -f got*
		# shellcheck disable=SC2086
		record talk -w got $options
		audit 34 got*
	done
	for options in {40..200..7}; do
		record wrapped -w got -s "$options"
		rdmacap report --json --forbid 10.0.0.1,10.0.0.2 got >out || true
		same true "$(jq '.audit | .packets > 0 or (.doubts | length) > 0' out)"
	done
	python wrappings.py long_talk
	record talk --until 'len = 99' --before 64K -w got
	audit 3 got
	has out "kept only its newest"
}

test_no_missing_part_cut_or_edit_hides_a_violation() {
	local parts chosen mask i size

	python wrappings.py audits
	record talk -b filesize:2 -w p
	parts=(p_*)
	for ((mask = 1; mask < 1 << ${#parts[@]}; mask++)); do
		chosen=()
		for i in "${!parts[@]}"; do
			((!(mask >> i & 1))) || chosen+=("${parts[i]}")
		done
		audit 34 "${chosen[@]}"
		cat "${chosen[@]}" | audit 34 -
		mergecap -w merged "${chosen[@]}"
		audit 34 merged
	done
	cat "${parts[@]}" >all
	for ((size = 4; size < $(stat -c %s all) / 2; size += 4)); do
		head -c "$size" all | audit 134 -
	done
	record talk -w got
	editcap got without 6
	editcap -r got first 1-5
	editcap -C 14 got chopped
	editcap -s 20 got short
	tshark -r got -Y dns -w selected
	for i in without first chopped short selected; do
		audit 3 "$i"
	done
}

run_tests
