#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Every ordinary file gives the same result as the clean one.
# shellcheck source=tests/tools/common.sh
. "${0%/*}/common.sh"

results() {
	rdmacap print -r "$1"
	rdmacap print -r "$1" rdma nak or rdma op read or rdma psn 1003
	rdmacap report --json "$1" | jq -c '.flows[] | del(.wrong_icrcs)'
}

test_tunnels_and_link_types() {
	local file expected

	python wrappings.py forms "$captures/lossy-read.pcap"
	expected=$(results clean)
	for file in tunnel-* link-*; do
		same "$expected" "$(results "$file")" || fail "$file"
	done
	for file in link-*; do
		same "$(rdmacap print -r clean src host 10.0.0.1 and udp port 4791)" \
			"$(rdmacap print -r "$file" src host 10.0.0.1 and udp port 4791)"
	done
	rdmacap print -vr tunnel-geneve >out
	has out ", in Geneve vni 7,"
}

test_tshark_finds_the_same_packets_in_those_files() {
	python wrappings.py forms "$captures/access-error.pcap"
	mergecap -a -w all tunnel-* link-*
	same "$(tshark -r all -d udp.port==8472,vxlan -d mpls.label==8,pwethcw -T fields -e infiniband.bth.psn)" \
		"$(rdmacap print -r all | grep -o 'psn [0-9]*' | cut -d' ' -f2)"
}

test_an_unknown_link_type_is_named() {
	python wrappings.py forms "$captures/access-error.pcap"
	! rdmacap report unknown >out 2>err || fail "it succeeded"
	has err "unknown has packets of link type 9 (PPP)"
	! grep -i "no RoCE" out || fail "it judged what it could not read"
	! rdmacap print -r unknown >out 2>err || fail "it succeeded"
	has err "link type 9 (PPP)"
}

test_each_compression() {
	local file=$captures/lossy-write-sender.pcap program

	for program in gzip zstd lz4 xz bzip2; do
		"$program" <"$file" >whole
		{ head -c 9999 "$file" | "$program" && tail -c +10000 "$file" | "$program"; } >halves
		same "$(results "$file")" "$(results whole)"
		same "$(rdmacap print -r "$file")" "$(rdmacap print -r - <halves)"
		head -c -200 whole >short
		cp whole damaged
		printf damage | dd of=damaged bs=1 seek=3000 conv=notrunc status=none
		! rdmacap print -r short >out 2>err || fail "$program: a cut went unnoticed"
		has err "cut off"
		! rdmacap print -r damaged >out 2>err || fail "$program: damage went unnoticed"
		has err damaged
	done
}

test_a_directory_of_more_parts_than_descriptors() {
	local file=$captures/lossy-write-sender.pcap

	mkdir parts empty
	editcap -c 2 "$file" parts/p.pcapng
	echo notes >parts/README
	same "$(results "$file")" "$(ulimit -n 20 && results parts 2>err)"
	has err "left out parts/README, which is not a capture file"
	# shellcheck disable=SC2046
	same "$(rdmacap report --json "$file" | jq -c .flows)" \
		"$(ulimit -n 20 && rdmacap report --json $(printf '%s\n' parts/p* | sort -r) | jq -c .flows)"
	! rdmacap report empty 2>err || fail "it succeeded"
	has err "no capture file in it"
}

test_a_display_filter_gets_our_spelling() {
	local filter message

	while IFS=';' read -r filter message; do
		! rdmacap report "$captures/rc-send.pcap" "$filter" >out 2>err || fail "$filter compiled"
		has err "this is a Wireshark display filter"
		has err "$message"
	done <<-'EOF'
		infiniband.bth.destqp == 0x12;write: rdma qp 0x12
		ip.addr==10.0.0.1 && !(udp.port eq 4791);write: host 10.0.0.1 and not ( udp port 4791 )
		infiniband;write: rdma
		ip.src != 10.0.0.0/24;see pcap-rdma(7)
		infiniband.aeth.syndrome >= 96;"rdma nak"
	EOF
	! on mlx5_0 -- tcpdump -i rdma:mlx5_0 infiniband.bth.psn == 7 2>err || fail "it compiled"
	has err "write: rdma psn 7"
}

test_a_very_long_filter_works_or_says_why_not() {
	local file=$captures/rc-send.pcap

	same "$(rdmacap print -r "$file" port 4791)" "$(rdmacap print -r "$file" "port $(seq -s ' or ' 4400 4800)")"
	! rdmacap print -r "$file" "rdma qp $(seq -s ' or ' 2000)" 2>err || fail "it compiled"
	has err 'a filter takes 256 rdma words at most'
}

test_a_file_past_a_limit_is_refused_with_the_limit() {
	/usr/bin/python3 - <<-'END'
		import struct
		section = struct.pack('<IIIHHqI', 0x0a0d0d0a, 28, 0x1a2b3c4d, 1, 0, -1, 28)
		interface = struct.pack('<IIHHII', 1, 20, 1, 0, 0, 20)
		open('block', 'wb').write(section + interface + struct.pack('<III', 6, 17 << 20, 0))
		open('interfaces', 'wb').write(section + interface * 1000001)
	END
	! rdmacap print -r block 2>err || fail "it succeeded"
	has err 'claims 17825792 bytes, and may have 16 MiB'
	! rdmacap print -r interfaces 2>err || fail "it succeeded"
	has err 'more than 1000000 interfaces'
}

run_tests
