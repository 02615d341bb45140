#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# What rdmacap dump records beside the packets, and the flight recorder's events.
# shellcheck source=tests/tools/common.sh
. "${0%/*}/common.sh"

nak=replay=$captures/access-error.pcap
usr1=signal=$(kill -l USR1)

# dump SPEC-WORDS ARGUMENT...: leaves the recorder's exit status in `status`.
dump() {
	local status=0

	on "mlx5_0,$1" -- rdmacap dump "${@:2}" 2>err || status=$?
	echo "$status" >status
}

# counters FILE...: each line of their counters, as Wireshark reads the statistics blocks.
counters() {
	local file

	for file; do
		tshark -X read_format:'MIME Files Format' -r "$file" -T fields -E aggregator='|' \
			-e pcapng.options.option.data.comment 2>/dev/null
	done | tr '|' '\n' | sed -n 's/^rdmacap counters.*members: [0-9]*//p' | sed 's/\\n/\n/g' | sed '/^$/d' | sort
}

# comments FILE: each commented packet's number, and its comments.
comments() {
	tshark -r "$1" -Y frame.comment -T fields -E separator=' ' -e frame.number -e frame.comment 2>/dev/null
}

packets() {
	tcpdump -nr "$1" 2>/dev/null | wc -l
}

test_counters_that_moved_are_stored_and_a_bonds_members_summed() {
	local spec=bond,count=hw_counters/packet_seq_err:3,count=hw_counters/out_of_sequence:0

	spec+=,count=ethtool/rx_prio3_pause_duration:500,count=ethtool/not_in_the_table:9
	dump "$spec,burst=2" -c 2 -w got
	same $'packet_seq_err: 3\nrx_prio3_pause_duration: 1000' "$(counters got)"
	same "0 2" "$(cat status) $(packets got)"
}

test_counters_that_reset_wrap_stop_or_fail_are_unknown() {
	local spec=count=ethtool/rx_crc_errors_phy:4,wait=1500,count=ethtool/rx_crc_errors_phy:reset

	spec+=,count=hw_counters/packet_seq_err:unreadable,count=hw_counters/duplicate_request:0xfffffffe
	dump "$spec,burst=1" -c 1 -w got
	same $'duplicate_request: at least 0\npacket_seq_err: at least 0\nrx_crc_errors_phy: at least 4' "$(counters got)"
	dump ib,count=counters/symbol_error:70000,count=counters/link_downed:2,burst=1 -c 1 -w got
	same $'link_downed: 2\nsymbol_error: at least 0' "$(counters got)"
}

test_counters_of_rotated_parts_add_up_and_fit_the_size() {
	local step=count=hw_counters/packet_seq_err:5,burst=30,wait=700 file

	dump "$step,$step,$step,$step,signal=2" -b filesize:10 -w got
	counters got_* >out
	same 20 "$(awk '{ sum += $2 } END { print sum }' out)"
	[ "$(wc -l <out)" -gt 1 ] || fail "one part has them all"
	for file in got_*; do
		[ "$(stat -c %s "$file")" -le 10000 ]
	done
}

test_counters_of_an_event_leave_out_what_it_let_go() {
	local count=count=hw_counters/packet_seq_err

	dump "patient,$count:100,wait=1500,burst=3000,$count:1,$nak" --until 'rdma nak' --before 64K --after 0 -w got
	same "packet_seq_err: 1" "$(counters got)"
}

test_the_packet_that_fired_has_a_comment_that_survives_editcap() {
	dump "burst=10,$nak,burst=5" --until 'rdma nak' --after 5 -s 51 -w got
	has err "dropped by the port; fired"
	editcap got edited
	same "0 18 rdmacap fired here: this packet matches rdma nak" "$(cat status) $(comments edited)"
	same 23 "$(packets got)"
	dump "$nak" --until 'rdma nak' -P --after 0 -w classic
	same 8 "$(packets classic)"
	dump burst=5 --until 'rdma nak' --duration 0.2 -w got
	has err "dropped by the port; did not fire"
}

test_sigusr1_fires_after_the_packets_that_came_before_it() {
	dump "burst=500,$usr1,wait=500,burst=50" --until 'rdma nak' --after 7 --after-time 20 -w got
	same "507 500 rdmacap fired here: SIGUSR1 came" "$(packets got) $(comments got)"
	dump "wait=300,$usr1,wait=500,burst=50" --until 'rdma nak' --after 2 --after-time 20 -w got
	same "2 1 rdmacap fired here: SIGUSR1 came" "$(packets got) $(comments got)"
	dump "burst=9,$usr1" --until 'rdma nak' --after 0 -w got
	same "0 9" "$(cat status) $(packets got)"
}

test_it_arms_again_and_keeps_the_last_events() {
	local event=burst=40000,$nak,burst=10 file

	dump "patient,$event,$event,$event,$event,burst=9000,signal=2" --until 'rdma nak' --memory 16M \
		--before 1M --after 10 -W 3 -w got.pcapng
	has err "0 dropped, 0 dropped by the port; fired 4 times"
	same "0 got_00002.pcapng got_00003.pcapng got_00004.pcapng" "$(cat status) $(echo got*)"
	for file in got*; do
		same "$(($(packets "$file") - 10)) rdmacap fired here: this packet matches rdma nak" "$(comments "$file")"
		[[ $(stat -c %s "$file") -gt 1048576 ]]
		rdmacap print -tr "$file" | awk '/MIDDLE/ { if (psn && $9 + 0 != psn + 1) exit 1; psn = $9 + 0 }'
		grep -qa 'leaves out: older-packets' "$file"
		grep -qa 'last part: yes' "$file"
	done
}

test_an_event_ends_in_silence_and_the_next_starts_where_it_did() {
	dump "$nak,wait=700,burst=3,$usr1,wait=700,burst=4,signal=2" --until 'rdma nak' --after-time 0.1 -W 5 -w got
	same "got_00001 got_00002 8 3" "$(echo got*) $(packets got_00001) $(packets got_00002)"
	! grep -qa older-packets got_00002 || fail "it let nothing go"
	dump burst=4,signal=2 --until 'rdma nak' -W 5 -w none
	same 4 "$(packets none_00001)"
}

run_tests
