#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# bench.sh [SECTION...]: prints the tables of doc/performance.md. Run it through `make bench`.
# Most functions here are called by name, from a row.
# shellcheck disable=SC2317
set -eu -o pipefail
shopt -s inherit_errexit
export LC_ALL=C
build=${BUILD:?run this through make bench}
work=$(mktemp -d "${BENCH_DIR:-/var/tmp}/bench-XXXXXX")
trap 'rm -rf "$work"' EXIT
chmod 777 "$work"
# AppArmor confines tcpdump by its path.
cp "$(PATH=$PATH:/usr/sbin command -v tcpdump)" "$(command -v dumpcap)" "$work"
PATH=$work:$build/bin:$build/tests/bench:$build/tests/emulator:$PATH

ours() {
	LD_LIBRARY_PATH=$build/lib "$@"
}

peer() {
	LD_LIBRARY_PATH=$build/tests/bench/peer "$@"
}

ratio() {
	awk "BEGIN { printf \"%.${3:-1}f\", $1 / $2 }"
}

cell() {
	printf '%s\n' "$@" | sed '/^$/d' | paste -sd/ | sed 's|/| / |g'
}

# best COMMAND...: of three runs, since a virtual machine is slow to touch new memory.
best() {
	for _ in 1 2 3; do "$@"; done | sort -n | sed -n 1p
}

# row LABEL OURS [PEER [BARE]]: runs each of those commands with each size, or 0 for a mix, in $size.
row() {
	local size
	local -a us=() them=() times=() bare=()

	for size in ${sizes:-64 1100 4170 0}; do
		us+=("$(eval "$2")")
		them+=("$(eval "${3:-peer read_ring}")")
		bare+=("$(eval "${4:-ours read_ring -r bare}")")
		times+=("$(ratio "${them[-1]% *}" "${us[-1]% *}" "${digits:-1}")")
	done
	echo "| $1 | $(cell "${us[@]}") | $(cell "${them[@]}") | $(cell "${times[@]}") | $(cell "${bare[@]}") |"
}

# note LABEL OURS [PEER]: a figure that is not a time, for the second table.
note() {
	echo "| $1 | $2 | ${3:-} |" >>"$work/notes"
}

read_ring() {
	reader -l "$size" "$@"
}

# alike LABEL ARGUMENT...: the peer reads in the same way.
alike() {
	local label=$1

	shift
	row "$label" "ours read_ring ${*@Q}" "peer read_ring ${*@Q}"
}

# both_ways LABEL ARGUMENT...: the peer reads one Ethernet port.
both_ways() {
	local label=$1

	shift
	row "$label" "ours read_ring ${*@Q}"
	row "$label, pcap_next_ex" "ours read_ring -r next_ex ${*@Q}" "peer read_ring -r next_ex"
}

section_rings() {
	alike pcap_dispatch
	alike pcap_next_ex -r next_ex
	alike 'Snapshot length 128' -s 128
	both_ways ring=striding -i mlx5_0,ring=striding
	both_ways ring=verbs -i mlx5_0,ring=verbs
	alike mlx4 -d mlx4_0,passive -i mlx4_0
	row 'After a stall of 8,000 packets' 'ours read_ring -b 8000' '' 'ours read_ring -b 8000 -r bare'
	row 'A tenth of the ring (16M)' 'ours read_ring -i mlx5_0,buffer=16M'
	row 'Ten times the striding ring (1280M)' 'ours read_ring -i mlx5_0,ring=striding,buffer=1280M'
	row 'Ten times the packets' 'ours read_ring -c 400000'
}

peer_by_qp() {
	peer read_ring -d mlx5_0,passive,flows=1000 \
		-f 'udp dst port 4791 and udp[12:4] & 0xffffff >= 0x21 and udp[12:4] & 0xffffff <= 0x1000'
}

# Each packet is of one of 1,000 flows, at random. The filters take them all, but for `rdma nak`.
section_filters() {
	local -a many=(-d 'mlx5_0,passive,flows=1000')
	local filter

	for filter in 'host 10.0.0.1' 'udp port 4791' 'udp port 4791 and host 10.0.0.1'; do
		alike "$filter" "${many[@]}" -f "$filter"
	done
	alike 'udp port 4791, pcap_next_ex' "${many[@]}" -f 'udp port 4791' -r next_ex
	row 'udp port 4791, tagged frames' "ours read_ring ${many[*]} -t -f 'udp port 4791'" \
		"peer read_ring ${many[*]} -t -f 'vlan and udp port 4791'"
	alike 'vlan 100 and udp port 4791' "${many[@]}" -t -f 'vlan 100 and udp port 4791'
	row 'rdma qp 0x21-0x1000' "ours read_ring ${many[*]} -f 'rdma qp 0x21-0x1000'" peer_by_qp
	row 'rdma nak' "ours read_ring ${many[*]} -n -f 'rdma nak'" \
		"peer read_ring ${many[*]} -n -f 'udp dst port 4791 and udp[8] = 17 and udp[20] & 0x20 != 0'"
}

read_veth() {
	# shellcheck disable=SC2016
	unshare -nm sh -c 'mount -t sysfs sysfs /sys
		ip link add name far up mtu 9000 type veth peer name near mtu 9000
		ip link set dev near up
		exec "$@"' - mirror far "$@" "$size"
}

section_ports() {
	local how

	both_ways 'InfiniBand, ERF' -d mlx5_0,ib,passive
	row 'InfiniBand, ERF, rdma qp 0x21-0x1000' \
		"ours read_ring -d mlx5_0,ib,passive,flows=1000 -f 'rdma qp 0x21-0x1000'" peer_by_qp
	row 'InfiniBand, bare' 'ours read_ring -d mlx5_0,ib,passive -y INFINIBAND'
	row 'InfiniBand, cooked' 'ours read_ring -d mlx5_0,ib,passive -t -y LINUX_SLL2'
	row 'Two ports merged' 'ours read_ring -p 2 -i rdma:any'
	row 'Eight ports merged' 'ours read_ring -p 8 -i rdma:any'
	for how in dispatch next_ex; do
		sizes='64 1100 4170' digits=2 row "A veth, pcap_$how" "read_veth rdma:near $how" "read_veth near $how" :
	done
}

# live PACKETS COMMAND...: its nanoseconds a packet. Leaves its MB/s and its peak MiB in `used`.
live() {
	rm -f "$work/file"
	# At its close, the peer frees memory under a live QP, for which the emulator aborts it.
	{ emulate "mlx5_0,${traffic:-size=$size,feed=$1}${then:-}" -- time -f 'used: %U %S %e %M' "${@:2}" >/dev/null || true; } 2>&1 |
		awk -v packets="$1" -v work="$work" '
			/emulator: [0-9]+ ns$/ { adapter = $(NF - 1) }
			END { exit !adapter }
			$1 == "used:" { ("stat -c %s " work "/file 2>/dev/null") | getline bytes
				printf "%.0f %.0f\n", bytes / $4 / 1e6, $5 / 1024 >(work "/used")
				printf "%.0f\n", (($2 + $3) * 1e9 - adapter) / packets }'
}

# record PACKETS PROGRAM...
record() {
	best live "$@" -i mlx5_0 -c "$1" -w "$work/file"
}

# replayed PACKETS COMMAND...: like live, on the file of that many packets.
replayed() {
	traffic=patient,replay=$work/flows.$1,own-time,signal=2 live "$@"
}

section_programs() {
	local program packets qps rate memory

	for program in tcpdump 'dumpcap -q'; do
		digits=2 row "${program% *} -s 128 -w" "ours record 1000000 $program -s 128" \
			"peer record 1000000 $program -s 128"
		digits=2 row "${program% *} -w" "ours record 250000 $program" "peer record 250000 $program"
	done
	row 'rdmacap dump -s 128' 'record 10000000 rdmacap dump -s 128' 'peer record 1000000 tcpdump -s 128'
	row 'rdmacap dump' 'record 1000000 rdmacap dump' 'peer record 250000 tcpdump'
	then=,signal=2 row 'rdmacap ibdump' "best live 1000000 rdmacap ibdump -w $work/file" \
		'then= peer record 250000 tcpdump'
	# The adapter's own packets break the protocol at these sizes, which print would spell out on each line.
	for packets in 200000 2000000; do
		/usr/bin/python3 -B "$SOURCE/tests/bench/flows.py" 200 "$packets" >"$work/flows.$packets"
	done
	sizes=1100 row 'rdmacap print -i' 'best replayed 2000000 rdmacap print' \
		'peer best replayed 200000 tcpdump -ni mlx5_0'
	for packets in 400000 4000000; do
		size=1100 record "$packets" rdmacap dump >/dev/null
		read -r rate memory <"$work/used"
		note "rdmacap dump of $packets packets: MiB of memory" "$memory"
	done
	for qps in 200000 1000000; do
		/usr/bin/python3 -B "$SOURCE/tests/tools/short-lived.py" "$qps" >"$work/qps"
		note "rdmacap top of $qps short-lived QPs: MiB of memory" $(($(emulate "mlx5_0,patient,replay=$work/qps,signal=2" \
			-- time -f %M rdmacap top 2>&1 >/dev/null | tail -1) / 1024))
	done

	note 'rdmacap dump, and dd: MB/s' "$rate" "$(dd if=/dev/zero of="$work/file" bs=4M oflag=direct \
		count=$(($(stat -c %s "$work/file") >> 22)) 2>&1 | awk 'END { printf "%.0f", $1 / $(NF - 3) / 1e6 }')"
}

# cpu COUNT COMMAND...: its processor time in nanoseconds, the kernel's included, over the count.
cpu() {
	local TIMEFORMAT='%3U %3S'

	{ time "${@:2}" >/dev/null 2>"$work/err"; } 2>&1 | awk -v count="$1" '{ printf "%.0f\n", ($1 + $2) * 1e9 / count }'
}

# wall COUNT COMMAND...: likewise by the clock, for a command that uses both cores.
wall() {
	local TIMEFORMAT=%3R

	# ext4 writes a file out at once when it replaces another.
	rm -f "$work/out"
	{ time "${@:2}" >/dev/null 2>"$work/err"; } 2>&1 | awk -v count="$1" '{ printf "%.0f\n", $1 * 1e9 / count }'
}

# on_file LABEL OURS PEER
on_file() {
	local packets

	packets=$(rdmacap print -r "$work/file" | wc -l)
	sync
	sizes=any row "$1, $packets packets" "best ${timer:-cpu} $packets $2 $work/file" "best ${timer:-cpu} $packets $3 $work/file" \
		"best cpu $packets cat $work/file"
}

section_print() {
	local item file i

	# shellcheck disable=SC2016
	sizes='64 1100 4170' row 'An ICRC by libdeflate, beside zlib' 'crc libdeflate $size' 'crc zlib $size' :

	for item in lossy-write-sender:{100,1000} rc-mixed:10000 ipv6:20000 cm-rping:10000 mirror-erspan3:4000 \
		iwarp-rping:8000; do
		file=$SOURCE/tests/captures/${item%:*}.pcap
		tail -c +25 "$file" >"$work/body"
		{
			head -c 24 "$file"
			for ((i = 0; i < ${item#*:}; i++)); do echo "$work/body"; done | xargs cat
		} >"$work/file"
		on_file "rdmacap print, ${item%:*}" 'rdmacap print -r' 'tcpdump -nr'
	done
}

section_report() {
	local item timer=wall

	for item in 10:200000 2000:2000000 100000:2000000; do
		/usr/bin/python3 -B "$SOURCE/tests/bench/flows.py" "${item%:*}" "${item#*:}" >"$work/file"
		on_file "rdmacap report, ${item%:*} flows" 'rdmacap report' 'tshark -q -z conv,udp -r'
		note "rdmacap report of ${item%:*} flows and ${item#*:} packets: MiB of memory" \
			$(($(command time -f %M rdmacap report "$work/file" 2>&1 >/dev/null) / 1024))
	done
	on_file "rdmacap report --json, ${item%:*} flows" 'rdmacap report --json' 'tshark -q -z conv,udp -r'
}

# The same traffic as in section_report, replayed on a port.
section_live() {
	local flows program packets=4000000

	for flows in 200 100000; do
		/usr/bin/python3 -B "$SOURCE/tests/bench/flows.py" "$flows" "$packets" >"$work/flows"
		for program in report top 'monitor --sample 60'; do
			sizes=1100 digits=2 traffic=patient,replay=$work/flows,own-time,signal=2 row "rdmacap $program -i, $flows flows" \
				"best live $packets rdmacap $program -i mlx5_0"
		done
	done
}

# beside_report LABEL ARGUMENT...: the peer is a plain report on the same file.
beside_report() {
	timer=wall digits=2 on_file "rdmacap $1" "rdmacap ${*:2}" 'rdmacap report'
}

section_explore() {
	/usr/bin/python3 -B "$SOURCE/tests/bench/flows.py" 2000 2000000 >"$work/file"
	editcap -F nsecpcap -t 37 "$work/file" "$work/other"
	beside_report 'report --html' report --html "$work/page"
	beside_report 'report, two points' report "$work/other"
	beside_report extract extract -w "$work/out"
	beside_report 'extract --finding 1' extract --finding 1 -w "$work/out"
	beside_report 'extract --scrub' extract --scrub -w "$work/out"
	beside_report 'print -v' print -v -r
}

# The peers of a host: few, as in a ring, or a new one for each flow.
section_cluster() {
	local item seconds kib

	for item in 256:8 1024:8 1024:500; do
		mkdir "$work/$item"
		hosts "$work/$item" "${item%:*}" "${item#*:}"
		sync
		read -r seconds kib < <(command time -f '%e %M' "$build/tests/tools/snapshots" json "$work/$item"/* 2>&1 >"$work/report")
		grep -q '"suspects": \[{"address": "10.0.0.7", "side": "sender"' "$work/report"
		note "One report of ${item%:*} hosts with 1,000 flows to ${item#*:} peers each: s / MiB / KiB of the largest snapshot" \
			"$seconds / $((kib / 1024)) / $(($(stat -c %s "$work/$item"/* | sort -n | tail -n 1) / 1024))"
		rm -r "${work:?}/$item" "$work/report"
	done
}

# opening SPEC NAME
opening() {
	best stalled "$@" | tee "$work/opened.$2" | sed 's/ .*/ ms/'
}

# running COMMAND...
running() {
	echo "$(best emulate mlx5_{0..7} -- bash -c "$(declare -f cpu); work=$work cpu 1e6 $*") ms"
}

section_opening() {
	local item kept dropped idle others

	for item in mlx5_0{,',ring=verbs',',ring=striding',',ring=striding,buffer=1G'}; do
		sizes=any digits=2 row "Opening rdma:$item" "ours opening mlx5_0,passive rdma:$item" \
			'peer opening mlx5_0,passive mlx5_0' :
		read -r _ kept dropped idle <"$work/opened.rdma:$item"
		others=$(awk '{ print $2 " / " $3 }' "$work/opened.mlx5_0")
		note "rdma:$item: kept / reported as dropped" "$kept / $dropped" "$others"
		note "rdma:$item: % of a core when idle" "$idle"
	done
	sizes=any digits=2 row 'Opening InfiniBand, with its keeper' 'ours opening mlx5_0,passive,ib rdma:mlx5_0' \
		'peer opening mlx5_0,passive mlx5_0' :
	for item in list doctor 'disarm mlx5_0' 'run tcpdump -D'; do
		sizes=any digits=2 row "rdmacap $item" "running rdmacap $item" 'peer running tcpdump -D' :
	done
}

echo "Emulated adapter; $(sed -n 's/^model name.*: //p' /proc/cpuinfo | head -n 1)," \
	"family $(sed -n 's/^cpu family.*: //p' /proc/cpuinfo | head -n 1);" \
	"libpcap $(cat "$build/libpcap/VERSION")"
printf '\n| Case | Ours | Peer | Times faster | Bare loop |\n|---|---|---|---|---|\n'
[ $# != 0 ] || set -- rings filters ports programs print report live explore cluster opening
for section; do
	"section_$section"
done
[ ! -f "$work/notes" ] || printf '\n| Figure | Ours | Peer |\n|---|---|---|\n%s\n' "$(cat "$work/notes")"
