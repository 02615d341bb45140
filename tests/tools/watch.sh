#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# rdmacap top, in tmux and in a pipe; and rdmacap monitor, with Prometheus's own tools.
# shellcheck source=tests/tools/common.sh
. "${0%/*}/common.sh"

PATH=$build/prometheus:$build/tests/tools:$PATH
lossy=replay=$captures/lossy-write-sender.pcap
clean=replay=$captures/ipv6.pcap

# The test has a tmux server of its own, which ends with it.
terminal() {
	tmux -S socket -f /dev/null "$@"
}

# open_top ENVIRONMENT SPEC-WORDS: in 80 columns. It leaves the terminal's modes and its status.
open_top() {
	trap 'terminal kill-server' EXIT
	terminal new -d -x 80 -y 24 "trap : INT; stty -g >before; echo earlier text; LD_LIBRARY_PATH='$build/lib' $1 \
		'$build/tests/emulator/emulate' 'mlx5_0,$2' -- rdmacap top --interval 0.1; \
		status=\$?; stty -g >after; echo status \$status; read -r _"
}

is_shown() {
	terminal capture-pane -p >screen && grep -qE -- "$1" screen
}

# press KEY... PATTERN: waits for what the keys should bring.
press() {
	[ $# = 1 ] || terminal send-keys "${@:1:$#-1}"
	(eventually is_shown "${!#}") || fail "$(cat screen)"
}

lacks() {
	! grep -aE -- "$2" "$1" || fail "that should not be in:" "$(cat "$1")"
}

# start_monitor SPEC-WORDS ARGUMENT...: leaves its process's id in `pid`, and its sysfs in `sysfs`.
start_monitor() {
	# shellcheck disable=SC2016
	on "mlx5_0,$1" -- bash -c 'echo $$ >pid; ln -s "$SYSFS_PATH" sysfs; exec rdmacap monitor "$@"' - \
		--interval 0.1 --prometheus m.prom "${@:2}" >out 2>err &
	monitor=$!
	trap 'kill $(cat pid 2>/dev/null) ${exporter:-} 2>/dev/null || true' EXIT
}

stop_monitor() {
	kill "$(cat pid)"
	wait "$monitor"
	rm pid
}

last_line() {
	tail -n 1 out >last
	[ "$(jq "$1" last)" = true ] || { cat last >&2 && false; }
}

any_line() {
	jq -se "any($1)" out >/dev/null
}

# A recording of 60 peers. One flow has an owner whose names try to be more than text.
record_owners() {
	local owner='rdmacap owner of QP: 0x11'

	/usr/bin/python3 - "$captures/ud-send.pcap" <<-'END'
		import struct, sys
		data = open(sys.argv[1], 'rb').read()
		length = struct.unpack_from('<I', data, 32)[0]
		record = bytearray(data[24:40 + length])
		with open('peers.pcap', 'wb') as out:
		    out.write(data[:24])
		    for peer in range(60):
		        record[16 + 32:16 + 34] = 1, peer
		        out.write(record)
	END
	owner+=$'\npeer: 10.0.0.2\nremote QP: 0x21\npid: 77\ncommand: 日本%n\e[2J\xff\nuser: ada\njob: a"} 1\\n\e]0;x\nrank: 3\nage in ns: 0'
	on "mlx5_0,netdev=lo,$lossy,replay=peers.pcap,signal=2" -- rdmacap dump -w plain.pcapng 2>err
	# Only a local QP has an owner, so the port takes the requester's address.
	sed -i 's/127\.0\.0\.1/10.0.0.1 /' plain.pcapng
	editcap -a "1:$owner" plain.pcapng owned.pcapng
}

test_top_groups_sorts_filters_and_opens_a_flow() {
	open_top '' "$clean,$lossy"
	press '^flows: 3; sort: worst'
	press t '^[*!]10.0.0.1 qp 0x12 > 10.0.0.2 qp 0x22 .* 97 +10 '
	same "0x12 0x11 0x11" "$(awk '/^.(10|fd).* qp .* us$| qp .* ns$/ { print $3 }' screen | xargs)"
	has screen "warning: 10.0.0.1 qp 0x12 > 10.0.0.2 qp 0x22 sent 97 of 497"
	press Down Enter 'NAKs: 9 sequence'
	has screen "tcpdump: (src host 10.0.0.1"
	press Left 2 '^[*!]10.0.0.2 +2 .* 162 +19 '
	press Down Enter '^flows: 1 in fd00::2'
	press Left '^peers: 2'
	press 4 '\(no job\) +3 '
	press 1 / 'qp 0x22x' BSpace Enter '^flows: 1 matching qp 0x22;'
	press Escape '^flows: 3;'
	press s s 'sort: resent'
	press '?' 'totals in place of rates'
	press f '^2 findings'
}

test_top_pauses_resizes_and_restores_the_terminal() {
	open_top NO_COLOR=1 "$clean,after=more,$lossy,touch=sent"
	press '^flows: 1;'
	press p '^PAUSED'
	touch more
	eventually test -e sent
	terminal resize-window -x 3 -y 2
	press '^.{1,3}$'
	terminal resize-window -x 132 -y 40
	press 'responder +Owner'
	has screen "PAUSED  flows: 1;"
	press p '^flows: 3;'
	terminal capture-pane -pe >screen
	lacks screen $'\e\\[3[0-7]m'
	press q 'status 0'
	has screen "earlier text"
	lacks screen Requester
	cmp before after
}

test_top_has_colour_and_says_why_the_adapter_ended_it() {
	open_top '' "$lossy,after=go,unplug"
	press '^\*10.0.0.1 qp 0x11'
	terminal capture-pane -pe >screen
	has screen $'\e[33m'
	touch go
	press 'status 1'
	has screen "failed or was removed"
	cmp before after
}

test_top_restores_the_terminal_at_ctrl_c() {
	open_top TERM=vt100 "$lossy"
	press '^flows: 2;'
	press C-c 'status 0'
	has screen "1177 packets captured"
	cmp before after
}

test_top_lets_flows_go_when_there_are_too_many_and_says_so() {
	local shed shown

	/usr/bin/python3 -B "$source/tests/tools/short-lived.py" 100000 >many
	on mlx5_0,patient,replay=many,signal=2 -- rdmacap top --interval 600 >out 2>err
	has err "200000 packets captured"
	shed=$(sed -n 's/^Too many flows: \([0-9]*\) were let go.*/\1/p' out)
	shown=$((20 + $(sed -n 's/^ and \([0-9]*\) more/\1/p' out)))
	[ "$shown" -gt 30000 ]
	[ "$shed" -gt 30000 ]
	same 100000 $((shed + shown))
}


test_top_prints_tables_into_a_pipe_and_each_finding_once() {
	local counters=count=ethtool/rx_prio3_pause_duration:900000,count=hw_counters/packet_seq_err:3

	on "mlx5_0,$counters,$lossy" -- rdmacap top --interval 0.1 --duration 0.6 --by peers 2>err >out
	[ "$(grep -c '^ Peer ' out)" -gt 1 ]
	grep -qE '^!10.0.0.2 +2 ' out
	grep -qE '^\*10.0.0.2 +2( +0){5} ' out
	has out "paused 100%, pausing 0%, errors 3"
	same 1 "$(grep -c 'sent 97 of 497' out)"
	lacks out $'\e'
	on mlx5_0 -- rdmacap top --interval 0.1 >/dev/full 2>err && fail "it ignored a full disk"
	has err "cannot write standard output"
	rdmacap top --by qp 2>err && fail "it took --by qp"
	has err "flows, peers, processes or jobs"
}

test_owners_stay_text_and_the_series_are_bounded() {
	record_owners
	LC_ALL=C.UTF-8 watcher processes owned.pcapng >out
	has out '日本%n?[2J? (job a"} 1\n?]0;x, rank 3) pid 77'
	same 132 "$(grep -a '^.日本' out | LC_ALL=C.UTF-8 wc -L)"
	watcher jobs owned.pcapng >>out
	has out 'a"} 1\n?]0;x of ada'
	lacks out $'\e'
	watcher flows owned.pcapng >out
	has out ' ??%n?[2J? (job'
	watcher json owned.pcapng >out
	same 'a"} 1\n?]0;x' "$(jq -r '.ports[0].sample.peers[].job // empty' out)"
	last_line '.ports[0].sample | (.peers | length == 51 and last.peer == "other") and ([.peers[].flows] | add) == 62'
	watcher metrics owned.pcapng >out
	promtool check metrics <out
	has out 'job="a\"} 1\\n?]0;x"'
	same 51 "$(grep -c '^rdmacap_peer_flows' out)"
}

scrape() {
	local port

	port=$(sed -n 's/.*Listening on.*127.0.0.1:\([0-9]*\).*/\1/p' exporter.log)
	[ -n "$port" ] && { printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3 && cat <&3 >scraped; } 3<>"/dev/tcp/127.0.0.1/$port" &&
		grep -qF -- "$1" scraped
}

test_monitor_feeds_node_exporter_and_updates_its_file_on_exit() {
	local port='{port="rdma:mlx5_0"}' name

	start_monitor "count=ethtool/rx_prio3_pause_duration:250000,$lossy,wait=20,repeat"
	prometheus-node-exporter --web.listen-address=127.0.0.1:0 --collector.disable-defaults \
		--collector.textfile --collector.textfile.directory=. 2>exporter.log &
	exporter=$!
	eventually scrape 'rdmacap_peer_resent_packets_per_second{job="",peer="10.0.0.'
	has scraped "node_textfile_scrape_error 0"
	has scraped "rdmacap_running$port 1"
	grep -o 'rdmacap_[a-z_]*' "$source/monitoring/alerts.yml" | while read -r name; do
		has scraped "$name{"
	done
	stop_monitor
	scrape "rdmacap_running$port 0"
	lacks scraped rdmacap_peer_
	has m.prom "rdmacap_sampled_resent_packets_total$port $(jq -s 'map(.ports[0].sample.total.resent) | add' out)"
	has m.prom "rdmacap_port_paused_seconds_total$port $(jq -s 'map(.ports[0].counters.rx_prio3_pause_duration) | add / 1e6' out)"
	any_line '.outcome == "trouble" and any(.findings[]; .kind == "loss")'
	same m.prom "$(echo m.prom*)"
}

test_monitor_reads_counters_between_samples_and_ends_at_a_signal() {
	start_monitor "$clean,touch=sampling,after=go,count=hw_counters/packet_seq_err:3,$lossy,touch=sent" \
		--interval 50 --sample 0.1
	eventually test -e sampling
	eventually has_no_sniffer
	touch go
	eventually test -e sent
	stop_monitor
	same 1 "$(wc -l <out)"
	last_line '.ports[0] | .counters == {packet_seq_err: 3} and .sample.packets == 36'
	last_line '.outcome == "trouble" and [.findings[].kind] == ["counter"]'
	has m.prom 'rdmacap_findings_port_error_total{port="rdma:mlx5_0"} 1'
}

has_no_sniffer() {
	[ -z "$(find "/proc/$(cat pid)/fd" -lname '/memfd:adapter*')" ]
}

test_monitor_sniffs_mlx5_infiniband_only_when_told() {
	on mlx5_0,ib,burst=7 -- rdmacap monitor --interval 0.1 -c 2 >out 2>err
	last_line '.ports[0].sample == null and .ports[0].counters == {} and (.not_sampled | contains("--sniff"))'
	same 1 "$(grep -c -- --sniff err)"
	on mlx5_0,ib,burst=7 -- rdmacap monitor --interval 0.5 -c 2 --sniff >out 2>err
	same "7 0" "$(jq '.ports[0].sample.packets' out | xargs)"
	on mlx5_0,burst=7 -- rdmacap monitor --interval 0.1 -c 1 --sample 0 >out
	last_line '.ports[0].sample == null and .ports[0].counters == {}'
}

test_monitor_outlives_a_flap_and_an_adapter_that_vanishes_or_fails() {
	local sampled='.not_sampled == null and .ports[0].link_up and .ports[0].counters == {}'

	start_monitor after=down,link=0,after=up,link=1,after=fail,unplug
	eventually last_line "$sampled"
	touch down
	eventually last_line '.ports[0] | .present and (.link_up | not)'
	touch up
	eventually last_line "$sampled"
	mv sysfs/class/infiniband/mlx5_0 sysfs/class/gone
	eventually last_line '.not_sampled and (.ports[0].present | not)'
	has m.prom 'rdmacap_port_present{port="rdma:mlx5_0"} 0'
	mv sysfs/class/gone sysfs/class/infiniband/mlx5_0
	eventually last_line "$sampled"
	touch fail
	eventually last_line '.ports[0] | .present and .sample == null'
	stop_monitor
	has err "sampling failed, and is tried again"
	lacks m.prom 'sample_failures_total.* 0$'
}

test_monitor_refuses_what_cannot_work() {
	on mlx5_0 -- rdmacap monitor -i mlx5_9 2>err && fail "it took a port that is not there"
	has err mlx5_9
	on mlx5_0 -- rdmacap monitor --prometheus absent/m.prom 2>err && fail "it took a folder that is not there"
	has err "cannot replace absent/m.prom"
	mkfifo pipe
	rdmacap monitor --prometheus pipe 2>err && fail "it took a pipe"
	has err "not a regular file"
	rdmacap monitor --interval 1 --sample 2 2>err && fail "it took a sample longer than the interval"
	has err "--sample cannot be longer"
}

test_the_alert_rules_pass_their_tests() {
	promtool test rules "$source/monitoring/alerts-test.yml"
}

run_tests
