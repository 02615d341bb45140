# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
# Sourced in the guest: the owners and counters that rdmacap dump learns from the real kernel.

# owners FILE [DISPLAY-FILTER]: one comment a line, as Wireshark reads them, with "; " between fields.
owners() {
	tshark -r "$1" -Y "frame.comment${2:+ and $2}" -T fields -E aggregator='|' -e frame.comment 2>/dev/null |
		tr '|' '\n' | sed 's/\\n/; /g'
}

test_owners_of_perftest_are_in_every_part_and_no_secret_is() {
	local parts

	lay_out rxe switched
	begin got rdmacap dump -i rxe0 -s 64 -G 2 -w got
	SLURM_JOB_ID=4711 SLURM_STEP_ID=$'0\nrank: 9' SLURM_PROCID=3 TOKEN=hunter2 perftest ib_write_bw -s 1024 -q 2 -t 2 -D 6
	finish
	mapfile -t parts < <(find . -name 'got_*' -size +8k | sort)
	[ ${#parts[@]} -ge 2 ] || fail "too few parts have traffic"
	editcap "${parts[1]}" edited
	owners edited >out
	same 2 "$(grep -E 'QP: 0x.*; peer: 10.0.0.2; remote QP: 0x.*; pid: [0-9]+; command: ib_write_bw; user: root; job: 4711; step: 0\?rank: 9; rank: 3; age' out |
		cut -d';' -f1 | sort -u | wc -l)"
	same '["ib_write_bw","4711",3,null]' \
		"$(rdmacap report --json got_* | jq -c '[.flows[] | (.requester.owner | .command, .job, .rank), .responder.owner] | .[:4]')"
	! grep -qa 'hunter2' got_* || fail "it copied more than it should"
	same "$(counter rxe0 sent_pkts)" "$(grep -aho 'sent_pkts: [0-9]*' got_* | awk '{ sum += $2 } END { print sum }')"
}

test_owners_include_a_thread_that_exited_and_the_sender_of_a_lone_packet() {
	local pid qp

	lay_out rxe switched
	begin got rdmacap dump -i rxe0 -w got
	"$BUILD/tests/lab/orphan" >ids &
	eventually test -s ids
	read -r pid qp <ids
	rdma resource show qp link rxe0/1 lqpn $((qp)) >listed
	wait $!
	finish
	has listed "type RC"
	! grep -w pid listed || fail "the kernel still names the thread"
	owners got 'frame.number == 1' >out
	has out "owner of QP: $qp; peer: 10.0.0.2; remote QP: 0x777; pid: $pid; command: orphan; user: root"
	rdmacap report got >out
	has out "orphan (pid $pid) on 10.0.0.1 qp $qp > 10.0.0.2 qp 0x777"
}

test_owners_include_the_kernel() {
	lay_out rxe switched
	begin got rdmacap dump -i rxe1 -w got
	ping_rdma 10.0.0.2 10.0.0.1 -C 300
	finish
	owners got >out
	has out "owner of QP: 0x1; peer: 10.0.0.1; kernel module: ib_core"
	has out "command: rping"
}
