#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# rdmacap dump and ibdump.
# shellcheck source=tests/tools/common.sh
. "${0%/*}/common.sh"

# dump SPEC-WORDS ARGUMENT...: leaves the recorder's pid in `pid`, and its exit status in `status`.
dump() {
	local status=0

	# shellcheck disable=SC2016
	on "mlx5_0,$1" -- sh -c 'echo $$ >pid; exec rdmacap dump "$@"' - "${@:2}" 2>err || status=$?
	echo "$status" >status
}

psns() {
	local file

	for file; do rdmacap print -tr "$file"; done | awk '{ print $9 + 0 }'
}

# The number before a word of the closing line.
closing() {
	tail -n 1 err | grep -oE "[0-9]+ (packets )?$1" | awk '{ print $1; exit }'
}

# shows FILE FIELD: from its statistics block, as Wireshark reads it.
shows() {
	tshark -X read_format:'MIME Files Format' -r "$1" -T fields -e "pcapng.options.option.data.$2" 2>/dev/null
}

test_both_formats_hold_every_byte_and_every_tool_reads_them() {
	local file=$captures/rc-mixed.pcap flag

	for flag in -P -q; do
		dump "replay=$file" "$flag" -c 68 -w "got$flag" udp port 4791
		same "0 68 0" "$(cat status) $(closing captured) $(closing dropped)"
		same "$(frames "$file")" "$(frames "got$flag")"
		same 600 "$(stat -c %a "got$flag")"
	done
	mergecap -w both got-P got-q
	same 136 "$(tshark -r both | wc -l)"
	capinfos got-q >out
	for text in nanoseconds "Name = rdma:mlx5_0" "Filter string = udp port 4791" "host: $(uname -n)" \
		"Capture length = 262144" "Number of stat entries = 1"; do
		has out "$text"
	done
}

test_a_port_is_opened_once_and_may_keep_a_single_byte() {
	on mlx5_0,burst=3 -- strace -fo trace -e trace=memfd_create rdmacap dump -s 1 -c 3 -w got 2>err
	# The emulator makes one for each context.
	same "1 3" "$(grep -c adapter trace) $(closing captured)"
}

test_far_more_than_the_memory_passes_through_whole() {
	dump size=1501,patient,burst=100000 -i ens0 --memory 16M -c 100000 -w got
	same "0 $(seq 0 99999)" "$(cat status) $(psns got)"
	same 100000 "$(rdmacap print -r got 'ether[1500] = udp[19] and len = 1501' | wc -l)"
	on mlx4_0,ib,burst=50 -- rdmacap dump -s 100 -c 50 -w - 2>err | tshark -r - -T fields -e infiniband.bth.psn >out
	same "$(seq 0 49)" "$(cat out)"
}

test_rotation_by_size_keeps_the_last_files_each_complete() {
	local file

	dump burst=10000 -c 10000 -C 1 -W 3 -w '%h-%Y.pcapng'
	set -- "$(uname -n)-$(date +%Y)"_000{10,11,12}.pcapng
	same "$*" "$(echo ./*.pcapng | tr -d / | sed 's/\(^\| \)\./\1/g')"
	same "$(seq "$(psns "$1" | sed -n 1p)" 9999)" "$(psns "$@")"
	for file; do
		[ "$(stat -c %s "$file")" -le 1000000 ]
		same 0 "$(shows "$file" interface.dropped_by_os)"
	done
}

test_each_file_owns_up_to_the_losses_and_flaps_of_its_time() {
	local parts

	# The first file ends before the trouble, and the last begins long after it.
	dump burst=5,after=part_00002,link=0,link=1,size=64,burst=300000,touch=sent \
		-i mlx5_0,buffer=330K -b duration:0.5 -w part &
	eventually test -f sent
	parts=(part_*)
	eventually test -f "$(printf part_%05d $((${#parts[@]} + 5)))"
	kill -INT "$(cat pid)"
	wait $!
	parts=(part_*)
	same "3 300005" "$(cat status) $(($(closing captured) + $(closing dropped)))"
	same "0 0" "$(shows "${parts[0]}" interface.dropped_by_os) $(shows "${parts[-1]}" interface.dropped_by_os)"
	same 2 "$(grep -ac "link changes: 0" "${parts[0]}" "${parts[-1]}" | grep -c :1)"
	rdmacap report --json "${parts[@]}" >out
	same "$(closing dropped) 2" "$(jq -r '.capture | "\(.dropped) \(.link_changes)"' out)"
}

test_the_drops_of_rotated_parts_add_up() {
	dump size=200,burst=30000,wait=20,burst=30000,wait=20,burst=30000,wait=20,burst=30000,signal=2 \
		-i mlx5_0,buffer=330K -b filesize:20 -w part
	same "3 $(closing dropped)" "$(cat status) $(rdmacap report --json part_* | jq .capture.dropped)"
}

test_a_compressed_recording_is_read_by_other_tools() {
	local suffix

	for suffix in zst lz4; do
		dump patient,burst=60000 -s 128 -c 60000 -w "got.pcapng.$suffix"
		"${suffix/zst/zstd}" -dc "got.pcapng.$suffix" >plain
		same "$(seq 0 59999)" "$(psns plain)"
		same 60000 "$(capinfos -cTr "got.pcapng.$suffix" | cut -f2)"
		[ "$(stat -c %s "got.pcapng.$suffix")" -lt $(($(stat -c %s plain) / 4)) ]
	done
}

test_a_second_recorder_on_the_same_name_is_refused() {
	local arguments

	for arguments in "-w one" "-w many[%H%M%S].x -G 0.05 -W 2"; do
		rm -f sent
		# shellcheck disable=SC2086
		dump burst=100,touch=sent $arguments &
		eventually test -f sent
		eventually grep -q listening err
		for _ in {1..10}; do
			# shellcheck disable=SC2086
			! on mlx5_0,burst=7 -- rdmacap dump -c 7 $arguments 2>second || fail "it ran"
			has second "another recorder is writing"
		done
		kill -INT "$(cat pid)"
		wait $!
	done
	same "$(seq 0 99)" "$(psns one)"
}

test_a_restarted_rotation_continues_and_deletes_only_its_own() {
	touch s_b_00077.pcapng
	dump burst=200 -c 200 -b filesize:100 -w s.pcapng
	md5sum s_* >before
	dump burst=300 -c 300 -b filesize:100 -W 2 -w s.pcapng
	md5sum -c before
	same "$(echo s_0000{1,2,3,6,7}.pcapng)" "$(echo s_0*)"
}

test_after_time_holds_under_load() {
	# The filter passes nothing after the trigger, and then the reader is slower than the port.
	dump "replay=$captures/access-error.pcap,wait=50,burst=5000,repeat" --until 'rdma nak' --after 999999999 \
		--after-time 0.2 -w got rdma nak
	dump burst=20000,wait=1,repeat --memory 16M --before 1M --until rdma --after 999999999 --after-time 0.2 -w - |
		{ dd bs=512 status=none >got; }
	grep -q '^[03]$' status
	capinfos -uTr got | awk '{ exit !($2 <= 0.2) }'
}

test_a_second_signal_ends_a_blocked_recorder() {
	mkfifo pipe
	exec 3<>pipe
	dump burst=30000,touch=sent --memory 16M -w pipe 3>&- &
	eventually test -f sent
	kill -INT "$(cat pid)"
	kill -TERM "$(cat pid)"
	wait $!
	has err "pipe is blocked, so the"
	same "1 30000" "$(cat status) $(($(closing captured) + $(closing dropped)))"
	mkfifo unread
	dump burst=1,signal=2 -w unread
	has err "nothing reads unread"
}


test_each_signal_drains_the_ring() {
	local signal

	for signal in INT TERM HUP; do
		dump "burst=9000,signal=$(kill -l "$signal")" -w got
		same "0 9000 9000" "$(cat status) $(psns got | wc -l) $(shows got interface.delivered_to_user)"
	done
}

holds() {
	[ "$(psns "$1" | wc -l)" = "$2" ]
}

test_packets_reach_the_file_without_more_traffic_and_survive_sigkill() {
	dump burst=777 -w got &
	eventually holds got 777
	kill -KILL "$(cat pid)"
	wait $!
	same "$(seq 0 776)" "$(psns got)"
}

test_a_slow_reader_gets_counted_drops() {
	dump burst=100000,touch=sent,signal=2 --memory 16M -w - | { eventually test -f sent && cat >got; }
	same "3 100000" "$(cat status) $(($(psns got | wc -l) + $(closing dropped)))"
	same "$(closing dropped)" "$(shows got interface.dropped_by_os)"
}

test_a_count_that_is_not_exact_says_so() {
	dump no-devx,burst=100000,signal=2 -i mlx5_0,buffer=330K -w got
	grep -E "captured, at most [1-9][0-9]* dropped, 0 dropped by the port" err
	dump no-devx,container,burst=100000,signal=2 -i mlx5_0,buffer=330K -w got
	has err "captured, some dropped, an unknown number dropped by the port"
	same 3 "$(cat status)"
}

test_a_refused_detach_is_an_error_and_is_logged() {
	cat >script <<-'EOF'
		mount -t tmpfs none /mnt && touch /mnt/null && mount --bind /dev/null /mnt/null && mount --rbind /mnt /dev
		/usr/bin/python3 -c 'import socket; s = socket.socket(1, 2); s.bind("/dev/log"); print(s.recv(999))' >log &
		until [ -S /dev/log ]; do sleep 0.05; done
		rdmacap ibdump -s -w got 2>err
		echo $? >status
		wait
	EOF
	on mlx5_0,ib,stubborn,burst=3,signal=2 -- unshare -m sh script
	same 1 "$(cat status)"
	has err "refused to stop its sniffer (status 3"
	has log "refused to stop its sniffer (status 3"
}

test_a_full_disk_or_a_closed_pipe_is_an_error_and_leaves_whole_packets() {
	local flag

	mkdir disk
	for flag in -P -q; do
		# shellcheck disable=SC2016
		on mlx5_0,burst=9000 -- unshare -m sh -c 'mount -t tmpfs -o size=1m none disk
			rdmacap dump "$0" -w disk/got 2>err; echo $? >status; cp disk/got .' "$flag"
		has err "cannot write disk/got: No space left on device"
		same "1 $(seq 0 $(($(closing captured) - 1)))" "$(cat status) $(psns got)"
		[ "$(closing captured)" -gt 900 ]
	done
	(ulimit -f 5001 && dump burst=9000 -w got)
	has err "File too large"
	same "$(closing captured)" "$(tcpdump -r got 2>/dev/null | wc -l)"
	dump burst=100,wait=10,repeat -w - | head -c 1 >/dev/null
	has err "cannot write standard output: Broken pipe"
	same 1 "$(cat status)"
}

test_a_closed_pipe_ends_a_capture_of_a_quiet_port() {
	dump burst=1 -w - | head -c 1 >/dev/null
	has err "cannot write standard output: Broken pipe"
	same 1 "$(cat status)"
}

test_a_failed_start_leaves_the_file_alone() {
	local arguments

	echo precious >got
	for arguments in "-i mlx5_9" "rdma frob" "--until icmp[" "-W 3" "--memory 1"; do
		# shellcheck disable=SC2086
		dump passive -w got $arguments
		grep -q '^[12]$' status
		same precious "$(cat got)"
	done
}

test_an_unplug_closes_the_file_and_fails() {
	dump burst=10,unplug -w got
	has err "failed or was removed"
	same "1 10 10" "$(cat status) $(closing captured) $(shows got interface.delivered_to_user)"
}

test_the_flight_recorder_keeps_what_led_up_to_the_fault() {
	dump "patient,burst=90000,replay=$captures/access-error.pcap,burst=500" \
		--until 'rdma nak' --before 2M --after 100 -w got
	rdmacap print -tr got >out
	same "0 RC NAK" "$(cat status) $(tail -n 101 out | awk '{ print $4, $5; exit }')"
	same "$(seq "$(psns got | sed -n 1p)" 90099)" "$(awk '/MIDDLE/ { print $9 + 0 }' out)"
	[[ $(stat -c %s got) -gt 2097152 && $(stat -c %s got) -lt 2500000 ]]
	dump "replay=$captures/access-error.pcap" --until 'rdma nak' -s 50 -w got
	same 8 "$(closing captured)"
	dump burst=5 --until 'rdma nak' --duration 0.2 -w got
	has err "no packet matched"
}

test_progress_is_shown_on_a_terminal() {
	on mlx5_0,burst=1000 -- script -qec 'rdmacap dump --duration 1.3 -w got' /dev/null >out </dev/null
	grep -q "1000 packets, 1.1 MB, 0.00[1-9] Gb/s, 0 dropped" out
}

test_ibdumps_command_lines_work() {
	ln -s "$build/bin/rdmacap" ibdump
	on mlx4_0,ib,ports=2,port=2,burst=30,signal=2 -- ./ibdump -d mlx4_0 -i 2 -b 12 -T -j -m /dev/mst/x --erf 1 >out 2>err
	has out 'Device                         : "mlx4_0"'
	has out "Link layer                     : Infiniband"
	has out "Captured:       30 packets,    33000 bytes"
	same "d4c3b2a1 30" "$(od -An -tx1 -N4 sniffer.pcap | tr -d ' ') $(tshark -r sniffer.pcap -Y infiniband | wc -l)"
	on mlx5_0,burst=1000 -- rdmacap ibdump --mem-mode 111624 --output=100%.pcap --silent --decap -p 1000 >out 2>err
	has err "Captured:      100 packets,   110000 bytes"
	same "0 $(seq 0 99)" "$(wc -c <out) $(psns 100%.pcap)"
}

run_tests
