#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# rdmacap report on several capture points.
# shellcheck source=tests/tools/common.sh
. "${0%/*}/common.sh"

both=$captures/faults/both

# ask QUERY ARGUMENT...: of the report's JSON.
ask() {
	rdmacap report --json "${@:2}" | jq -c "$1"
}

losses='[.flows[].path | [.requests_lost, .responses_lost]]'

test_two_ends_of_a_clean_run_are_healthy() {
	local query='[.outcome, .suspects, [.points[].address], [.flows[] | .requests, .resent, .path.requests_lost]]'
	local right='["healthy",[],["10.0.0.1","10.0.0.2"],[160,0,0,160,0,0]]'

	same "$right" "$(ask "$query" "$both"-clean-{sender,receiver}.pcapng)"
	same "$right" "$(ask "$query" "$both"-clean-{receiver,sender}.pcapng)"
	mergecap -I none -w merged "$both"-clean-{receiver,sender}.pcapng
	same "$right" "$(ask "$query" merged)"
	same "$right" "$(ask "$query" - < <(cat merged))"
	cat "$both"-clean-{sender,receiver}.pcapng >joined
	same "$right" "$(ask "$query" joined)"
	same "$right" "$(ask "$query" <(cat "$both"-clean-sender.pcapng) <(cat "$both"-clean-receiver.pcapng))"
}

test_the_fabrics_changes_are_named() {
	same '["healthy",[[26,0],23,23,[26,0],19,19]]' \
		"$(ask '[.outcome, [.flows[] | .path.dscp, .path.ecn_marks, .ecn_marks]]' "$both"-remark-*)"
	rdmacap report "$both"-remark-* | sed -z 's/\n  */ /g' >out
	has out "DSCP rewritten from 26 to 0 between rdma:rxe0 of (none) and rdma:rxe1 of (none)"
	has out "assume that the path is equally long both ways"
}

test_an_empty_recording_is_evidence() {
	rdmacap report "$both"-mtu-* | sed -z 's/\n  */ /g' >out
	has out "64 packets left rdma:rxe0 of (none) and none arrived at rdma:rxe1 of (none)"
	has out "since the evidence fits it as well"
	same '[[64,0]]' "$(ask "$losses" "$both"-mtu-*)"
	editcap -F pcap "$both"-mtu-receiver.pcapng empty
	same '[null]' "$(ask '[.flows[].path]' "$both"-mtu-sender.pcapng empty)"
}

# tshark counts 497 and 465 requests at the sender, and 483 and 452 at the receiver.
test_losses_do_not_depend_on_clocks_or_parts() {
	local shift

	for shift in 0 0.000003 0.2 -37 37; do
		rm -f ./*.pcap
		editcap -c 500 "$captures/lossy-write-sender.pcap" a.pcap
		editcap -t "$shift" "$captures/lossy-write-receiver.pcap" - | editcap -c 300 - b.pcap
		same '[[14,3],[13,3]]' "$(ask "$losses" ./*.pcap)"
		same '[2,[497,465],"pair"]' "$(ask '[(.points | length), [.flows[].requests], .suspects[0].side]' ./*.pcap)"
		same true "$(ask "(.points[1].clock_offset_us | fabs) - ($shift * 1e6 | fabs) | fabs < 5" ./*.pcap)"
	done
}

test_retransmissions_do_not_part_a_capture() {
	editcap -c 16 "$captures/faults/both-mtu-sender.pcapng" -F pcap part.pcap
	same '[1,64,48]' "$(ask '[(.points | length), .flows[].requests, .flows[].resent]' part*)"
}

test_a_part_may_begin_with_new_hosts() {
	python ../bench/flows.py 2000 20000 >whole
	editcap -c 50 whole part.pcap
	same "$(ask '.flows' whole | md5sum)" "$(ask '.flows' part* | md5sum)"
	same 1 "$(ask '.points | length' part*)"
}

test_snapshots_give_the_report_of_their_captures() {
	local query='[.outcome, .findings, .suspects, .flows]' name

	for name in "$both"-{remark,mtu}; do
		"$build/tests/tools/snapshots" pack "$name"-sender.pcapng >a
		"$build/tests/tools/snapshots" pack "$name"-receiver.pcapng >b
		same "$(ask "$query" "$name"-*)" "$("$build/tests/tools/snapshots" json a b | jq -c "$query")"
	done
	head -c 100 a >short
	"$build/tests/tools/snapshots" pack "$both"-clean-sender.pcapng >a
	same '["inconclusive",["short is damaged."],2]' \
		"$("$build/tests/tools/snapshots" json a short | jq -c '[.outcome, .left_out, (.flows | length)]')"
}

test_counters_and_owners_name_the_port_and_the_job() {
	python paths.py
}

test_simulated_points_match_their_own_account() {
	python ../simulator/judge_paths.py --rdmacap "$build/bin/rdmacap"
}

# At these seeds, the TAP's clock is so far ahead that it begins after the requester has ended.
test_a_tap_does_not_continue_another_point() {
	local seed

	for seed in 17 44 60; do
		python ../simulator/judge_paths.py --rdmacap "$build/bin/rdmacap" --seeds "$seed" tap
	done
}

test_simulated_clusters_name_their_fault() {
	python ../simulator/judge_clusters.py --rdmacap "$build/bin/rdmacap"
}

run_tests
