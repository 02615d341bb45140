#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# The distribution's own tshark and dumpcap.
# shellcheck source=tests/tools/common.sh
. "${0%/*}/common.sh"

decode() {
	"$@" -T fields -e frame.len -e infiniband.bth.opcode -e infiniband.bth.psn -e vlan.id
}

test_tshark_decodes_live_what_it_decodes_from_the_file() {
	local file=$captures/vlan-prio.pcap

	same "$(decode tshark -r "$file")" \
		"$(decode on mlx5_0 "mlx5_1,replay=$file" -- tshark -i rdma:mlx5_1 -f 'udp port 4791' -c 30 2>err)"
	on mlx5_0 -- tshark -D >out
	has out "rdma:mlx5_0"
}

test_dumpcap_shrinks_to_its_locked_memory_and_says_so() {
	on mlx5_0,burst=100,wait=5,repeat -- prlimit --memlock=$((4 << 20)) \
		dumpcap -i rdma:mlx5_0 -c 300 -w got.pcapng 2>err
	has err "the locked-memory limit cut the ring to 3.7 MiB"
	same "$(seq 0 299)" "$(tshark -r got.pcapng -T fields -e infiniband.bth.psn)"
}

# Opening this device's node would fail.
test_the_start_screen_counts_without_opening_the_adapter() {
	# shellcheck disable=SC2016
	on mlx5_0,locked-node -- sh -c 'echo $$ >pid; echo $SYSFS_PATH >tree; exec dumpcap -S -M' >out &
	eventually grep -q '^rdma:mlx5_0.0.0$' out
	echo 1042 >"$(cat tree)/class/infiniband/mlx5_0/ports/1/counters/port_rcv_packets"
	eventually grep -q '^rdma:mlx5_0.42.0$' out
	kill "$(cat pid)"
}

# MORE_INFINIBAND names further ERF captures.
test_tshark_decodes_live_infiniband_as_it_decodes_the_file() {
	local file device
	local -a fields=(-x -V -O "infiniband,ipoib,ip,ipv6,arp")

	python packets.py .
	# shellcheck disable=SC2086
	for file in native.erf ${MORE_INFINIBAND:-}; do
		for device in mlx5_0 mlx4_0; do
			on "$device,ib,replay=$file" -- \
				tshark -i "rdma:$device" -c "$(rdmacap print -r "$file" | wc -l)" "${fields[@]}" >out 2>err
			same "$(tshark -r "$file" "${fields[@]}" | grep -Ev '^Frame|ime')" "$(grep -Ev '^Frame|ime' out)"
		done
	done
}

run_tests
