#!/bin/bash
# SPDX-License-Identifier: BSD-3-Clause
# rdmacap cluster, on a real Slurm and clush. Each node has namespaces and emulated adapters of its own.
[ "$(id -u)" = 0 ] || exit 77
# The daemons end with this script, which is the first process of its namespace.
[ -n "${PRIVATE:-}" ] || PRIVATE=yes exec unshare --net --mount --uts --pid --fork --kill-child --mount-proc "$0"
# shellcheck source=tests/tools/common.sh
. "${0%/*}/common.sh"
# shellcheck source=tests/tools/slurm.sh
. "${0%/*}/slurm.sh"

# The command runs from here. At the same path, each node sees its own $tools/nodes/NAME.
unpacked="$tools/it's \$(unpacked)"
all='n[1-8]'
version=$(rdmacap --version | sed -n '1s/.* //p')

# start_node NUMBER: its RDMA interface has the addresses that the simulator gives that host.
start_node() {
	mkdir -p "$tools/nodes/n$1"
	# shellcheck disable=SC2016
	unshare --net --mount --uts sh -ec 'hostname "n$0"; mount --bind "$1" "$2"; ip link set lo up
		ip link add ens0 address "02:00:00:00:00:0$0" type veth peer name far
		ip address add "10.0.0.$0/24" dev ens0
		until ip link set e0 up; do sleep 0.02; done
		ip address add "10.77.0.$0/24" dev e0; exec slurmd -D' \
		"$1" "$tools/nodes/n$1" "$unpacked/bin" 2>"$tools/slurm/n$1.log" &
	echo $! >"$tools/n$1.pid"
	eventually test ! "/proc/$!/ns/net" -ef /proc/self/ns/net
	ip link add "b$1" up master br0 type veth peer name e0 netns $!
}

# n9 is in Slurm's configuration and never runs.
start_cluster() {
	local i

	borrow_slurm
	mkdir -p "$unpacked/bin"
	cp "$build/bin/rdmacap" "$unpacked/bin"
	ln -s "$build/lib" "$unpacked/lib"
	PATH=$unpacked/bin:${PATH/"$build/bin:"/}
	hostname controller
	ip link set lo up
	ip link add br0 up type bridge
	ip address add 10.77.0.254/24 dev br0
	{
		echo 10.77.0.254 controller
		for i in {1..9}; do echo "10.77.0.$i n$i"; done
	} >"$tools/hosts"
	mount --bind "$tools/hosts" /etc/hosts
	CONTROLLER=10.77.0.254 start_controller "$tools/slurm" 'NodeName=n[1-9] CPUs=2' MessageTimeout=4
	for i in {1..8}; do start_node "$i"; done
	eventually nodes_are_idle "$all"
}

# In ssh's place, clush runs this. The node "alias" is n1 again.
stand_in_for_ssh() {
	cat >"$tools/ssh" <<-EOF
		#!/bin/bash
		node=\${*: -2:1}
		[ "\$node" != alias ] || node=n1
		[ -e "$tools/\$node.pid" ] || { echo "ssh: connect to host \$node port 22: No route to host" >&2; exit 255; }
		exec nsenter --target "\$(cat "$tools/\$node.pid")" --net --mount --uts sh -c "\${*: -1}"
	EOF
	chmod +x "$tools/ssh"
	export CLUSTERSHELL_CFGDIR=$tools/clustershell
	mkdir "$CLUSTERSHELL_CFGDIR"
	printf '%s\n' '[Main]' 'fanout: 2' 'color: always' "ssh_path: $tools/ssh" >"$CLUSTERSHELL_CFGDIR/clush.conf"
}

# program NODE: its rdmacap is the script on standard input.
program() {
	rm -f "$tools/nodes/$1/rdmacap"
	{ echo '#!/bin/bash' && cat; } >"$tools/nodes/$1/rdmacap"
	chmod +x "$tools/nodes/$1/rdmacap"
}

# adapters NODE SPEC...
adapters() {
	program "$1" <<<"cd '$PWD'; exec '$build/tests/emulator/emulate' ${*:2} -- '$build/bin/rdmacap' \"\$@\""
}

# simulate FAULT: each node replays its own part of one run, and then creates sent.NODE.
simulate() {
	local i

	rm -f sent.*
	/usr/bin/python3 -B "$source/tests/simulator/cluster.py" --hosts 8 --fault "$1" --seed 1 run
	for i in {1..8}; do adapters "n$i" "mlx5_0,timed,patient,replay=run/n$i.pcap,touch=sent.n$i"; done
}

have_sent() {
	[ "$(find . -name 'sent.*' | wc -l)" = "$1" ]
}

# begin PORTS ARGUMENT...: in a process group of its own, as at a terminal. Waits for the ports' traffic.
begin() {
	setsid rdmacap cluster "${@:2}" >out 2>err &
	eventually have_sent "$1"
}

# capture PORTS ARGUMENT...: until that many ports have had all their traffic, and then Ctrl-C.
capture() {
	begin "$@" --duration 60
	kill -INT -- -$!
	wait $!
}

# exits STATUS ARGUMENT...
exits() {
	local status=0

	rdmacap cluster "${@:2}" >out 2>err || status=$?
	same "$1" "$status"
}

hosts() {
	jq -r '[.points[].host] | join(" ")' out
}

nothing_runs() {
	! pgrep -f 'cluster --(on-node|sniff-port|count-port)' >/dev/null
}

names_the_planted_fault() {
	same "$(jq -c '.fault | [.side, .address]' run/truth.json)" "$(jq -c '.suspects[0] | [.side, .address]' out)"
}

test_a_jobs_bad_host_is_the_first_suspect_and_the_job_runs_on() {
	local job

	simulate sender
	job=$(sbatch --parsable --exclusive --nodelist "$all" --output /dev/null \
		--wrap 'trap "touch signalled" HUP INT TERM USR1 USR2; touch started; sleep 600 & wait')
	eventually test -e started
	# As if from inside the allocation.
	SLURM_JOB_ID=$job SLURM_NTASKS=5 SLURM_LABELIO=1 exits 5 --job "$job" --json --check --html page.html
	names_the_planted_fault
	same 'n1 n2 n3 n4 n5 n6 n7 n8' "$(hosts)"
	same "$(capinfos -TrcM run/n?.pcap | cut -f 2)" "$(jq '.points[].packets' out)"
	same true "$(jq 'all(.flows[]; .path != null)' out)"
	has page.html "job $job"
	has err 'sniffing has a cost'
	has err 'listening on 8 ports of 8 nodes for 2 s'
	has err 'n5 has returned 1 snapshot'
	job_is RUNNING "$job"
	[ ! -e signalled ]
	scancel "$job"
	eventually job_is CANCELLED "$job"
	exits 1 --job "$job"
	has err "job $job is CANCELLED, not running"
}

test_a_clean_run_is_healthy_and_ctrl_c_gives_its_report() {
	simulate none
	capture 8 --nodes "$all" --json --check
	same '["healthy",[],8]' "$(jq -c '[.outcome, .suspects, (.points | length)]' out)"
	nothing_runs
}

test_kept_recordings_give_the_same_report() {
	# shellcheck disable=SC2016
	local directory='-a "b" $(touch pwned) %h'$'\n\xff'\'
	# shellcheck disable=SC2016
	local verdict='.points as $points | [.outcome, .suspects, (.findings[] | del(.time) | .point |= $points[. // 0].host)]'

	# Points are numbered in another order, which can round a time the other way by a nanosecond.
	simulate receiver
	capture 8 --nodes "$all" --json --keep "$directory"
	names_the_planted_fault
	same "$(printf 'n%s-mlx5_0.pcapng\n' {1..8})" "$(ls -- "$directory")"
	same "$(jq "$verdict" out)" "$(rdmacap report --json "./$directory" | jq "$verdict")"
	exits 1 --nodes n1 --keep "$directory"
	has err 'is not empty'
}

test_the_first_finding_makes_every_node_save() {
	local i

	for i in {1..8}; do adapters "n$i" "mlx5_0,patient,replay=$captures/rc-send.pcap,touch=sent.n$i"; done
	adapters n3 "mlx5_0,touch=sent.n3,after=go,patient,replay=$captures/lossy-write-sender.pcap" \
		mlx5_1,touch=sent.second mlx5_2,ib
	begin 9 --nodes "$all" --until-finding loss --before 1M --keep kept
	touch go
	wait $!
	has err 'n3 fired, so all nodes save: rdma:mlx5_0: loss:'
	same 10 "$(find kept -name '*.pcapng' | wc -l)"
	same 7 "$(grep -l 'rdmacap fired here: SIGUSR1' kept/* | wc -l)"
	has kept/n3-mlx5_0.pcapng 'rdmacap fired here: loss'
	! grep -q 'left out' err || fail "a node was left out"

	mkdir scratch
	TMPDIR=$PWD/scratch exits 5 --nodes n3 --until-finding any --before 1M --check
	rmdir scratch
}

test_bad_nodes_are_named_and_the_rest_report() {
	local hung

	simulate none
	rm "$tools/nodes/n3/rdmacap"
	program n4 <<<'echo @rdmacap 0.0.1; cat >/dev/null'
	program n5 <<<"echo '@rdmacap $version'; printf '@\\033[2J\\xff\\n'; head -c 300000 /dev/urandom"
	program n6 <<<'exec -a hanging-program sleep 600'
	program n7 <<<'echo "rdmacap: \"cluster\" is not a command" >&2; exit 2'
	hung=$(cat "$tools/n8.pid")
	kill -STOP "$hung"
	# shellcheck disable=SC2064
	trap "kill -CONT $hung" EXIT
	capture 2 --nodes 'n[1-9],stranger' --timeout 3 --json
	same 'n1 n2' "$(hosts)"
	same inconclusive "$(jq -r .outcome out)"
	for file in out err; do
		has $file 'n3 is left out: it cannot run rdmacap'
		has $file "n4 is left out: it has rdmacap 0.0.1, and this is $version"
		has $file 'n5 is left out: it sent what rdmacap would not'
		has $file 'n6 is left out: it did not answer for 3 s'
		has $file 'n7 is left out: its rdmacap is another version'
		has $file 'n8 is left out: it did not answer'
		has $file 'n9 is left out: '
		has $file 'stranger is left out: it cannot be reached'
	done
	! grep -q $'\033' err || fail "a node reached the terminal"
	eventually sh -c '! pgrep -f "^hanging-program" >/dev/null'
}

# pretend NODE COMMANDS: the node gets ready with one port, and runs these when it is told to go.
pretend() {
	program "$1" <<-EOF
		echo '@rdmacap $version'; echo '@ready 000000000000000${1#n} 1 0 boot $1'
		until [[ \${order:-} = @go* ]]; do read -r order || exit; echo @beat; done
		$2
	EOF
}

test_a_node_that_goes_bad_after_the_start_is_left_out() {
	adapters n1 mlx5_0
	pretend n2 'printf "%s\n" "@snapshot 3 rdma:x" "@data YWJj" @done'
	pretend n3 'echo "@snapshot 99999999999 rdma:x"'
	pretend n4 'printf "%s\n" "@snapshot 4 rdma:x" "@data YWJj" @done'
	pretend n5 'echo @done'
	pretend n6 'echo "rdmacap: out of luck"; exit 1'
	pretend n7 'while read -r order; do echo @beat; done'
	pretend n8 'cat >/dev/null'
	exits 3 --nodes "$all" --duration 0.1 --timeout 2 --json --check
	same n1 "$(hosts)"
	has out 'rdma:x of n2 is left out: its snapshot '
	has out 'n3 is left out: its snapshots are larger than 64 MiB'
	has out 'n4 is left out: it sent what rdmacap would not'
	has out 'n5 is left out: it sent what rdmacap would not'
	has out 'n6 is left out: rdmacap ended there with status 1 (out of luck)'
	has out 'n7 is left out: its snapshots did not come in time'
	has out 'n8 is left out: it did not answer for 2 s'
}

test_a_second_ctrl_c_does_not_wait() {
	adapters n1 mlx5_0,touch=sent.n1
	pretend n2 'while read -r order; do echo @beat; done'
	begin 1 --nodes n1,n2 --duration 60 --json
	kill -INT -- -$!
	eventually grep -q 'n1 has returned' err
	kill -INT -- -$!
	wait $!
	same n1 "$(hosts)"
	has out 'n2 is left out: it had not answered by the second Ctrl-C'
}

test_each_port_is_a_point_and_a_bad_one_costs_no_other() {
	adapters n1 mlx5_0 mlx5_1 mlx5_2,down mlx5_3,vf=mlx5_0 mlx5_4,signal=9 mlx5_5,signal=19 mlx5_6,no-steering \
		irdma0,driver=irdma
	adapters n2 mlx5_0,down
	exits 0 --nodes n1,n2 --duration 0.2 --timeout 2 --json
	same 'rdma:mlx5_0 rdma:mlx5_1' "$(jq -r '[.points[].port] | join(" ")' out)"
	has out 'rdma:mlx5_4 of n1 is left out: its capture was ended by a signal (Killed)'
	has out 'rdma:mlx5_5 of n1 is left out: its capture did not end in time'
	has out 'rdma:mlx5_6 of n1 is left out: '
	has out 'rdma:irdma0 of n1 is left out: '
	has out 'no RDMA port here has a link'
	same 5 "$(grep -c 'left out' err)"
	nothing_runs
	exits 0 --nodes n1 --duration 0.01 -i mlx5_1 --json
	same rdma:mlx5_1 "$(jq -r '.points[].port' out)"
}

test_mlx5_infiniband_gives_counters_unless_told_to_sniff() {
	adapters n1 mlx5_0,ib,burst=5,touch=sent.n1
	exits 3 --nodes n1 --duration 0.1 --keep kept --json --check
	[ ! -e sent.n1 ]
	has err 'only counters are read on 1 mlx5 InfiniBand port;'
	! grep -q 'has a cost' err || fail "nothing was sniffed"
	has kept/n1-mlx5_0.pcapng 'leaves out: packets'
	same '[0,true]' "$(jq -c '.points[] | [.packets, .counters != null]' out)"
	same "$(jq .findings out)" "$(rdmacap report --json kept | jq .findings)"
	exits 1 --nodes n1 --until-finding any
	has err 'add --sniff'
	capture 1 --nodes n1 --sniff --json
	same 5 "$(jq .capture.packets out)"
}

# The thread starts after the first sample.
counts_on_a_thread() {
	[ "$(ps -o nlwp= -p "$(pgrep -f 'cluster --count-port')")" -gt 1 ]
}

test_a_counter_that_moves_on_an_unsniffed_port_is_a_finding() {
	local sysfs

	adapters n1 mlx5_0,ib
	rdmacap cluster --nodes n1 --duration 60 --json >out 2>err &
	eventually counts_on_a_thread
	sysfs=$(tr '\0' '\n' <"/proc/$(pgrep -f 'cluster --count-port')/environ" | sed -n 's/^SYSFS_PATH=//p')
	echo 70 >"$sysfs/class/infiniband/mlx5_0/ports/1/counters/port_rcv_errors"
	kill -TERM $!
	wait $!
	same counter "$(jq -r '.findings[0].kind' out)"
	has out port_rcv_errors
}

test_the_workers_keep_to_their_cores_and_end_with_a_killed_command() {
	local launcher pid

	adapters n1 mlx5_0,touch=sent.0 mlx5_1,touch=sent.1
	for launcher in srun clush; do
		rm -f sent.*
		begin 2 --nodes n1 --until-finding any --before 1M --cores 1 --launcher "$launcher"
		for pid in $(pgrep -f 'cluster --sniff-port'); do cat "/proc/$pid/task"/*/status; done |
			sed -n 's/^Cpus_allowed_list:\s*//p' | sort -u >cores
		[[ $(cat cores) =~ ^[0-9]+$ ]] || fail "they may use $(cat cores)"
		kill -KILL $!
		eventually nothing_runs
	done
}

test_captures_end_when_srun_is_killed_too() {
	adapters n1 mlx5_0,touch=sent.n1
	begin 1 --nodes n1 --until-finding any --before 1M --timeout 2
	kill -STOP $!
	kill -KILL "$(pgrep --parent $! srun)" $!
	eventually nothing_runs
}

test_clush_does_the_same_without_slurm() {
	simulate sender
	capture 8 --launcher clush --nodes "$all,down,alias" --json
	names_the_planted_fault
	same 'n1 n2 n3 n4 n5 n6 n7 n8' "$(hosts)"
	has out 'down is left out: it cannot be reached (ssh: connect to host down port 22: No route to host'
	has err 'n1 is the same machine as alias'
	same 1 "$(grep -c 'left out' err)"

	mkdir only
	ln -s "$(command -v clush)" "$(command -v nodeset)" "$unpacked/bin/rdmacap" only
	PATH=$PWD/only rdmacap cluster --nodes down 2>err && fail "no node answered"
	has err 'down is left out'
	has err 'there is no report'
}

test_a_node_runs_its_own_program_if_a_stranger_owns_the_path() {
	adapters n1 mlx5_0
	mkdir installed
	mv "$tools/nodes/n1/rdmacap" installed
	program n1 <<<"touch '$PWD/planted'"
	chown nobody "$tools/nodes/n1/rdmacap"
	PATH=$PWD/installed:$PATH "$unpacked/bin/rdmacap" cluster --nodes n1 --duration 0.01 --json >out 2>err
	same n1 "$(hosts)"
	[ ! -e planted ]
}

test_a_terminal_shows_who_is_awaited() {
	adapters n1 mlx5_0
	adapters n2 mlx5_0
	script -qec 'rdmacap cluster --nodes n1,n2 --duration 0.3' out >/dev/null
	has out $'\r\033[Kcapturing on n1 n2'
	has out $'\r\033[Krdmacap: n2 has returned'
}

test_mistakes_are_explained() {
	local list

	exits 2
	has err 'give either a job'
	exits 2 --job 1 --nodes n1
	exits 2 --job '1; reboot'
	has err '--job takes an id'
	exits 2 --nodes n1 n2
	exits 2 --nodes n1 --until-finding luck
	exits 2 --nodes n1 --before 1M
	exits 2 --nodes n1 --launcher pdsh
	exits 1 --job 4711
	has err 'cannot find job 4711'
	# shellcheck disable=SC2016
	for list in -oProxyCommand=x '$(touch pwned)' 'n[1-' ./file ','; do
		exits 1 --nodes "$list"
		has err "\"$list\""
		exits 1 --nodes "$list" --launcher clush
		has err "\"$list\""
	done
	[ ! -e pwned ]
	for list in 'n[1-100000000]' 'r[1-9999]n[1-9999]' 'n[1-4097]'; do
		exits 1 --nodes "$list" --launcher clush
		has err 'more than the 4096 '
	done
	PATH=/nowhere "$unpacked/bin/rdmacap" cluster --nodes n1 2>err && fail "it found a launcher"
	has err 'neither srun nor clush'
	setpriv --reuid nobody --inh-caps +dac_read_search --ambient-caps +dac_read_search \
		rdmacap cluster --nodes n1 2>err && fail "it ran without root"
	has err 'run this with sudo'
}

start_cluster
stand_in_for_ssh
run_tests
