#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# bench.sh [SECTION...]: prints the tables of doc/performance.md. Run it through `make bench`.
set -eu -o pipefail
export LC_ALL=C
build=${BUILD:?run this through make bench}
work=$(mktemp -d "${BENCH_DIR:-/var/tmp}/bench-XXXXXX")
trap 'rm -rf "$work"' EXIT
chmod 777 "$work"

ours() {
	LD_LIBRARY_PATH=$build/lib "$@"
}

peer() {
	LD_LIBRARY_PATH=$build/tests/bench/peer "$@"
}

ratio() {
	awk "BEGIN { printf \"%.${3:-1}f\", $1 / $2 }"
}

heading() {
	printf '\n| %s |\n|' "${1//;/ | }"
	sed 's/[^;]*/---|/g; s/;//g' <<<"$1"
}

# row LABEL OUR-ARGUMENTS... [-- PEER'S ARGUMENTS...]: one row for each packet size.
row() {
	local label=$1 size us them bare
	local -a arguments=()

	shift
	while [ $# != 0 ] && [ "$1" != -- ]; do
		arguments+=("$1")
		shift
	done
	if [ $# = 0 ]; then set -- "${arguments[@]}"; else shift; fi
	for size in ${sizes:-64 1100 4170}; do
		us=$(ours "$build/tests/bench/reader" -l "$size" "${arguments[@]}")
		them=$(peer "$build/tests/bench/reader" -l "$size" "$@")
		bare=$(ours "$build/tests/bench/reader" -l "$size" -r bare -b "${burst:-120}")
		echo "| $label | ${size/#0/mixed} | $us | $them | $(ratio "$them" "$us") | $bare |"
	done
}

section_reading() {
	heading 'Reading;Bytes;Ours, ns;libpcap, ns;Times faster;Bare loop, ns'
	sizes='64 1100 4170 0' row pcap_dispatch
	sizes='64 1100 4170 0' row pcap_next_ex -r next_ex
	row 'udp port 4791' -f 'udp port 4791'
	row 'udp port 4791, tagged' -t -f 'udp port 4791' -- -t -f 'vlan and udp port 4791'
	row 'rdma qp 0x21' -f 'rdma qp 0x21' -- -f 'udp dst port 4791 and udp[12:4] & 0xffffff = 0x21'
	row 'rdma nak' -n -f 'rdma nak' -- -n -f 'udp dst port 4791 and udp[8] = 17 and udp[20] & 0x20 != 0'
	sizes=1100 row 'vlan 100 and udp port 4791' -t -f 'vlan 100 and udp port 4791'
	sizes=1100 row 'host 10.0.0.1' -f 'host 10.0.0.1'
	row ring=verbs -i mlx5_0,ring=verbs --
	row ring=striding -i mlx5_0,ring=striding --
	sizes=1100 row 'mlx4' -d mlx4_0,passive -i mlx4_0
	sizes=4170 row 'snapshot length 128' -s 128
	burst=8000 row 'after a stall of 8,000 packets' -b 8000 --
}

# beside LABEL ARGUMENT...: against one Ethernet port, read in the same way.
beside() {
	local size one other

	for size in 64 1100 4170; do
		one=$(ours "$build/tests/bench/reader" -l "$size" -r "${how:-dispatch}" ${filter:+-f "$filter"})
		other=$(ours "$build/tests/bench/reader" -l "$size" -r "${how:-dispatch}" ${filter:+-f "$filter"} "${@:2}")
		echo "| $1 | $size | $other | $one | $(ratio "$other" "$one" 2) |"
	done
}

section_ports() {
	local size us them

	heading 'Port;Bytes;ns;One Ethernet port, ns;Times the cost'
	beside InfiniBand -d mlx5_0,ib,passive
	how=next_ex beside 'InfiniBand, pcap_next_ex' -d mlx5_0,ib,passive
	filter='rdma qp 0x21' beside 'InfiniBand, rdma qp 0x21' -d mlx5_0,ib,passive
	beside 'Two merged' -p 2 -i rdma:any
	beside 'Eight merged' -p 8 -i rdma:any

	heading 'Interface;Bytes;rdma:near, ns;near, ns;Times the cost'
	for size in 64 1100 4170; do
		# shellcheck disable=SC2016
		read -r us them < <(unshare -nm sh -c 'mount -t sysfs sysfs /sys
			ip link add name far up mtu 9000 type veth peer name near mtu 9000
			ip link set dev near up
			exec "$@"' - "$build/tests/bench/mirror" "$size" far rdma:near near)
		echo "| veth | $size | $us | $them | $(ratio "$us" "$them" 2) |"
	done
}

# burst LIBRARY NAME: how many of a million packets wait for a reader that was stopped.
burst() {
	"$1" "$build/tests/bench/stalled" "$2"
}

section_bursts() {
	heading 'Of 1,000,000 packets of 1,100 bytes;Kept;Reported as dropped;Idle, % of a core;Open, ms'
	echo "| libpcap's module | $(burst peer mlx5_0) |"
	for name in mlx5_0 mlx5_0,ring=verbs mlx5_0,ring=striding mlx5_0,ring=striding,buffer=1G; do
		echo "| rdma:$name | $(burst ours "rdma:$name") |"
	done
}

# cpu COMMAND...: its processor time in nanoseconds, all threads' and the kernel's included.
cpu() {
	local TIMEFORMAT='%3U %3S'

	{ time "$@" >/dev/null 2>"$work/err"; } 2>&1 | awk '{ printf "%.0f", ($1 + $2) * 1e9 }'
}

# repeat FILE TIMES: a recorded capture, that many times over, in $work/file.
repeat() {
	local file=$SOURCE/tests/captures/$1.pcap

	tail -c +25 "$file" >"$work/body"
	{
		head -c 24 "$file"
		for ((i = 0; i < $2; i++)); do echo "$work/body"; done | xargs cat
	} >"$work/file"
}

section_print() {
	local item packets us them

	heading 'Printing;Packets;rdmacap print, ns;tcpdump -nr, ns;Times faster'
	for item in lossy-write-sender:1000 rc-mixed:10000 ipv6:20000 cm-rping:10000 mirror-erspan3:4000 \
		iwarp-rping:8000 lossy-write-sender:40; do
		repeat "${item%:*}" "${item#*:}"
		packets=$("$build/bin/rdmacap" print -r "$work/file" | wc -l)
		us=$(cpu "$build/bin/rdmacap" print -r "$work/file")
		them=$(cpu tcpdump -nr "$work/file")
		echo "| ${item%:*} | $packets | $((us / packets)) | $((them / packets)) | $(ratio "$them" "$us") |"
	done
}

# record LIBRARY BYTES PACKETS COMMAND...: prints its nanoseconds a packet, MB/s and peak MiB.
record() {
	local library=$1 size=$2 packets=$3

	shift 3
	rm -f "$work/file"
	"$library" "$build/tests/emulator/emulate" "mlx5_0,size=$size,feed=$packets" -- \
		time -f 'used: %U %S %e %M' "$@" -i mlx5_0 -c "$packets" -w "$work/file" 2>&1 |
		awk -v packets="$packets" -v file="$work/file" '
			$1 == "emulator:" { adapter = $2 }
			$1 == "used:" { ("stat -c %s " file) | getline bytes
				printf "%.0f %.0f %.0f\n", (($2 + $3) * 1e9 - adapter) / packets, bytes / $4 / 1e6, $5 / 1024 }'
}

section_dump() {
	local item size snaplen packets us rate memory them disk

	cp "$(PATH=$PATH:/usr/sbin command -v tcpdump)" "$work"
	heading 'Bytes;Snapshot;Packets;rdmacap dump, ns;tcpdump -w, ns;Times less;MB/s;dd, MB/s;Memory, MiB'
	for item in 1100:262144:400000 1100:262144:4000000 4170:262144:1000000 1100:128:10000000 4170:128:4000000; do
		IFS=: read -r size snaplen packets <<<"$item"
		read -r us rate memory < <(record ours "$size" "$packets" "$build/bin/rdmacap" dump -s "$snaplen")
		disk=$(dd if=/dev/zero of="$work/file" bs=4M count=$(($(stat -c %s "$work/file") >> 22)) \
			oflag=direct 2>&1 | awk 'END { printf "%.0f", $1 / $(NF - 3) / 1e6 }')
		read -r them _ < <(record peer "$size" "$packets" "$work/tcpdump" -s "$snaplen")
		echo "| $size | ${snaplen/262144/whole} | $packets | $us | $them | $(ratio "$them" "$us") | $rate | $disk | $memory |"
	done
}

section_report() {
	local item packets us them memory

	heading 'Flows;Packets;rdmacap report, ns;Million a second;tshark, ns;Times faster;Memory, MiB'
	for item in 10:200000 10:2000000 100000:2000000; do
		packets=${item#*:}
		/usr/bin/python3 -B "$SOURCE/tests/bench/flows.py" "${item%:*}" "$packets" >"$work/file"
		us=$(cpu command time -f %M "$build/bin/rdmacap" report "$work/file")
		memory=$(($(tail -n 1 "$work/err") / 1024))
		them=$(cpu tshark -q -z conv,udp -r "$work/file")
		echo "| ${item%:*} | $packets | $((us / packets)) | $(ratio "$packets * 1000" "$us") |" \
			"$((them / packets)) | $(ratio "$them" "$us" 0) | $memory |"
	done
}

echo "Emulated adapter; $(sed -n 's/^model name.*: //p' /proc/cpuinfo | head -n 1)," \
	"family $(sed -n 's/^cpu family.*: //p' /proc/cpuinfo | head -n 1);" \
	"libpcap $(cat "$build/libpcap/VERSION")"
[ $# != 0 ] || set -- reading ports bursts print dump report
for section; do
	"section_$section"
done
