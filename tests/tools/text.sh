#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# Names of hosts, ports, owners and files stay text in every output. watch.sh has the screen and the
# metrics' labels, page.sh the browser, and cluster.sh the command lines.
[ "$(id -u)" = 0 ] || exit 77
[ -n "${PRIVATE:-}" ] || PRIVATE=yes exec unshare --uts "$0"
# shellcheck source=tests/tools/common.sh
. "${0%/*}/common.sh"

# An escape sequence in both its spellings, a return, a change of writing direction, a byte that is not
# UTF-8, and what would upset a string, a page or a format.
nasty=$'\e[2J\xc2\x9b\r\xe2\x80\xae\xff"\\<!--<script>%n'

# is_text FILE...: UTF-8 whose only control character is the newline.
is_text() {
	/usr/bin/python3 - "$@" <<-'END'
		import sys, unicodedata
		for name in sys.argv[1:]:
		    for line in open(name, 'rb').read().split(b'\n'):
		        text = line.decode(errors='replace')
		        if text.encode() != line or any(unicodedata.category(c) in ('Cc', 'Cf') for c in text):
		            sys.exit(f'{name} has {line!r}')
	END
}

# shows TEXT ARGUMENT...: rdmacap prints that, and nothing but text.
shows() {
	rdmacap "${@:2}" >out 2>err || true
	cat out err >both
	has both "$1"
	is_text both
}

set_host_name() {
	/usr/bin/python3 -c 'import os, socket, sys; socket.sethostname(os.fsencode(sys.argv[1]))' "$1"
}

# record SIDE ADDRESS QP PEER PEERS-QP: that end of the lossy WRITEs, with every name made nasty.
record() {
	local owner="rdmacap owner of QP: $3"$'\n'"peer: $4"$'\n'"remote QP: $5"$'\npid: 77' field

	for field in command user job step rank container; do
		owner+=$'\n'"$field: $field$nasty"
	done
	set_host_name "$1$nasty"
	on "mlx5_0,netdev=lo,patient,replay=$captures/lossy-write-$1.pcap,signal=2" -- rdmacap dump -w plain 2>err
	is_text err
	sed -i "s/127\.0\.0\.1/$2 /; s/rdma:mlx5_0/port\x1b[2J\xff\r\"/" plain
	editcap -a "1:$owner"$'\nage in ns: 0' plain "run$nasty/$1$nasty"
	rm plain
}

record_both_ends() {
	mkdir "run$nasty"
	record sender 10.0.0.1 0x12 10.0.0.2 0x22
	record receiver 10.0.0.2 0x22 10.0.0.1 0x12
	echo notes >"run$nasty/notes$nasty"
	head -c 9000 "$captures/rc-mixed.pcap" >"run$nasty/cut$nasty"
}

test_the_terminal_gets_only_text() {
	record_both_ends
	shows 'command?[2J' report "run$nasty"
	has both 'of sender?[2J'
	has both 'notes?[2J'
	has both 'cut?[2J'
	shows 'command?[2J' report --pairs "run$nasty/sender$nasty"
	shows 'sender?[2J' report --forbid 10.0.0.1,10.0.0.2 "run$nasty"
	shows 'cut?[2J' report --forbid 10.0.0.8,10.0.0.9 "run$nasty"
	shows 'command?[2J' print -v -r "run$nasty"
	shows 'cut?[2J' extract "run$nasty" --finding 1 -w "out$nasty"
}

test_mistakes_are_repeated_as_text() {
	local command

	for command in report print extract dump top monitor cluster doctor; do
		shows '?[2J' "$command" "--$nasty"
	done
	shows '?[2J' "$nasty"
	shows '?[2J' report "$nasty"
	shows '?[2J' report "$captures/rc-mixed.pcap" -f "$nasty"
	shows '?[2J' report "$captures/rc-mixed.pcap" --forbid "$nasty"
	shows '?[2J' report "$captures/rc-mixed.pcap" --html "none/$nasty"
	shows '?[2J' extract "$captures/rc-mixed.pcap" -w "none/$nasty"
	shows '?[2J' print -i "$nasty"
	shows '?[2J' doctor "$nasty"
	shows '?[2J' disarm "$nasty"
	shows '?[2J' run "$nasty"
}

test_json_and_the_page_hold_only_strings() {
	record_both_ends
	rdmacap report --json "run$nasty" >report.json 2>err || true
	rdmacap report --html page "run$nasty" >out 2>err || true
	on "mlx5_0,patient,replay=$captures/rc-mixed.pcap" -- rdmacap monitor -c 1 --interval 0.2 --sample 0.1 >line.json
	sed -n '/^{"capture"/p' page >page.json
	is_text report.json line.json page.json
	same 'receiver sender' "$(jq -r '.points[].host // empty | .[:index("?")]' report.json | sort | xargs)"
	same command "$(jq -r 'first(.flows[].requester.owner.command // empty)[:7]' report.json)"
	same receiver "$(jq -r '.host[:8]' line.json)"
	same run "$(jq -r '.capture.name[:3]' page.json)"
	! grep -F '<' page.json || fail "the page's data holds a tag"
}

test_an_excerpts_comments_are_text() {
	record_both_ends
	rm "run$nasty/cut$nasty"
	# Which finding comes first depends on the replay's pace.
	rdmacap extract "run$nasty" -w excerpt rdma qp 0x12 or 0x22 2>err
	same 1 "$(grep -c 'left out' err)"
	capinfos -k -I excerpt >out
	has out 'sender?[2J'
	tshark -r excerpt -T fields -e frame.comment >>out 2>err
	has out 'command?[2J'
	is_text out
}

run_tests
