#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Storage commands and iWARP, in the report and the live commands.
# shellcheck source=tests/tools/common.sh
. "${0%/*}/common.sh"

late=$captures/faults/nvme-late.pcapng

ask() {
	rdmacap report --json "${@:2}" | jq -c "$1"
}

test_commands_match_their_completions() {
	local name

	for name in shares depth_and_repeats hangs early_completions other_traffic; do
		python commands.py "$name"
	done
}

test_a_slow_disk_and_a_failed_read_are_named() {
	rdmacap report "$late" | sed -z 's/\n  */ /g' >out
	has out "had 1 of 9 NVMe over Fabrics commands fail"
	grep -E "the network is clean; the target takes 2[0-9.]+ ms a read" out
	same '["trouble",6,1,20480,3,49152]' \
		"$(ask '[.outcome, (.flows[0].commands.by_name | (.read | .count, .errors, .bytes), (.write | .count, .bytes))]' "$late")"
	same '["healthy",["nfs"],20049,[true]]' \
		"$(ask '[.outcome, ([.flows[].protocol] | unique), .flows[0].service_port, ([.flows[].commands.by_error[]?.ordinary] | unique)]' "$captures/faults/nfs-full.pcapng")"
	rdmacap extract "$late" --finding 1 -w - | tshark -r - -Y frame.comment -T fields -e frame.comment >out
	grep -E "the read in frame [0-9]+ failed" out
}

test_a_short_snapshot_says_what_is_needed() {
	local needed

	editcap -s 96 "$captures/faults/nfs-full.pcapng" short
	editcap -r "$captures/faults/nfs-full.pcapng" handshake 1-3
	editcap short rest 1-3
	mergecap -w made handshake rest
	needed=$(ask '.capture.notes[] | capture("-s (?<length>[0-9]+) or more").length | tonumber' made)
	same '"inconclusive"' "$(ask .outcome made)"
	editcap -s "$needed" "$captures/faults/nfs-full.pcapng" enough
	same "$(ask '[.flows[].commands]' "$captures/faults/nfs-full.pcapng")" "$(ask '[.flows[].commands]' enough)"
	# This cuts the handshake too, so nothing says that it is storage.
	editcap -s 80 "$captures/faults/nvme-full.pcapng" shortest
	ask .capture.notes shortest >out
	has out "whether they are storage commands. If they are, their errors do not show; record with -s 512"
}

test_a_snapshot_keeps_commands_and_streams() {
	local file query='[.findings, .flows]'

	for file in "$late" "$captures/iwarp-rping.pcap"; do
		"$build/tests/tools/snapshots" pack "$file" >packed
		same "$(ask "$query" "$file")" "$("$build/tests/tools/snapshots" json packed | jq -c "$query")"
	done
}

test_a_command_fires_the_recorder() {
	local status=0

	editcap -F pcap "$late" late.pcap
	on mlx5_0,patient,replay=late.pcap -- rdmacap dump --until-finding command --after 0 -w out || status=$?
	same 5 "$status"
	tshark -r out -Y frame.comment -T fields -e frame.comment >got
	has got "commands fail"
}

test_a_hang_fires_the_recorder() {
	local status=0

	python commands.py write_a_hang
	editcap -F pcap n1 hang.pcap
	on mlx5_0,timed,replay=hang.pcap -- rdmacap dump --until-finding command --after 0 -w out || status=$?
	same 5 "$status"
	tshark -r out -Y frame.comment -T fields -e frame.comment >got
	has got "1 command hang"
}

test_top_and_monitor_show_the_commands() {
	editcap -F pcap "$late" late.pcap
	on mlx5_0,patient,replay=late.pcap,signal=2 -- rdmacap monitor --interval 30 --sample 30 >out
	same '[11,1,"number"]' "$(jq -c '.ports[0].sample.total | [.commands, .failed_commands, (.command_latency_p99_us | type)]' out)"
	"$build/tests/tools/watcher" metrics "$late" >out
	grep -E '^rdmacap_peer_command_latency_p99_seconds.* 0\.0[23]' out
	on mlx5_0,patient,replay=late.pcap,signal=2 -- rdmacap top >out
	grep '^!.*NVMe over Fabrics' out
}

test_iwarp_is_a_flow() {
	local name

	for name in segments reads losses endings storage; do
		python streams.py "$name"
	done
	# rping's five rounds.
	same '["healthy",{"read":5,"send":20,"write":5}]' \
		"$(ask '[.outcome, ([.flows[].operations | to_entries[]] | group_by(.key) | map({ (.[0].key): map(.value.messages) | add }) | add)]' "$captures/iwarp-rping.pcap")"
}

test_two_ends_of_iwarp_are_two_points() {
	editcap -t 37 "$captures/iwarp-rping.pcap" other.pcap
	same "$(ask '[2, .outcome, [.flows[] | .messages, .resent]]' "$captures/iwarp-rping.pcap")" \
		"$(ask '[(.points | length), .outcome, [.flows[] | .messages, .resent]]' "$captures/iwarp-rping.pcap" other.pcap)"
	editcap -c 20 "$captures/iwarp-rping.pcap" part.pcap
	same "$(ask '[1, [.flows[] | .messages, .resent]]' "$captures/iwarp-rping.pcap")" "$(ask '[(.points | length), [.flows[] | .messages, .resent]]' part*)"
}

test_a_thinned_stream_gives_a_lower_bound() {
	editcap -r "$captures/iwarp-rping.pcap" thinned 1-12 30-36 60-80
	ask '.verdict' thinned >out
	has out 'The flows carried at least 13 messages'
	! rdmacap report thinned "$captures/iwarp-rping.pcap" | grep PSN || fail "iWARP has no PSNs"
}

run_tests
