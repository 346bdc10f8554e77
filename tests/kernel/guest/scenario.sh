# shellcheck shell=bash
# What a scenario for the guest starts with. It adds real adapters, IPoIB hosts and managers to
# tests/support/scenario.sh. Adapters are known by number: N is vhcaN, and its interface is ibN.
# shellcheck source=tests/support/scenario.sh
. "${IBSM_SOURCE:?}/tests/support/scenario.sh"
# A command that fails inside a function is named too.
set -o errtrace
export OSM_TMP_DIR=$scratch
# shellcheck disable=SC2034 # for the scenario
manager=${MANAGER:-ibsmd}

step() {
	echo "== $(cut -d' ' -f1 /proc/uptime) $*"
}

# await COMMAND...: until it succeeds. The limit is only there to end a scenario that has failed.
await() {
	local deadline=$((SECONDS + 120))
	until "$@" >"$scratch/awaited.log" 2>&1; do
		((SECONDS <= deadline)) || fail "still not true after 120 s: $*"
		sleep 0.2
	done
}

# fails COMMAND...
fails() {
	! "$@" >/dev/null 2>&1
}

# prints PATTERN COMMAND...
prints() {
	[[ $("${@:2}") =~ $1 ]]
}

# The fabric

# start_lab RECIPE NODE,NODE... [OPTION...]: those nodes become the kernel's adapters.
start_lab() {
	modprobe -a vhca ib_ipoib
	# shellcheck disable=SC2086 # its words
	ibsm-lab generate $1 >fabric.topo
	rm -f lab.env
	# Programs are to meet the kernel and not the lab's shim, so only the lab's address is kept.
	# shellcheck disable=SC2016 # for the inner shell
	start lab ibsm-lab run --vhca "$2" "${@:3}" fabric.topo -- \
		sh -c 'echo "$IBSM_LAB" >lab.env; exec sleep 1d'
	lab_pid=$!
	# It runs until the guest ends, or the logs that a failure shows would only tell of its loss.
	unset 'started_pids[-1]'
	await test -s lab.env
	IBSM_LAB=$(<lab.env)
	export IBSM_LAB
}

stop_lab() {
	stop "$lab_pid"
	await fails compgen -G '/sys/class/infiniband/vhca*'
}

# assert_no_rule_broken [RULE]: but for that one.
# shellcheck disable=SC2120 # the argument is optional
assert_no_rule_broken() {
	ibsm-lab stats --json >stats.json
	assert_json stats.json ".rules | del(.${1:-none}) | add == 0"
}

# port N FILE: from sysfs.
port() {
	echo "$(</sys/class/infiniband/vhca"$1"/ports/1/"$2")"
}

# port_has N FILE PATTERN
port_has() {
	prints "^$3" port "$1" "$2"
}

guid() {
	local gid
	gid=$(port "$1" gids/0)
	gid=${gid:20}
	echo "0x${gid//:/}"
}

are_active() {
	local number
	for number; do
		port_has "$number" state 4: || return
	done
}

# IPoIB

# make_hosts N...: moves each ibN to a network namespace, with the address 10.0.0.N+1.
make_hosts() {
	local number
	for number; do
		await ip link show "ib$number"
		ip -batch - <<<"netns add h$number"$'\n'"link set ib$number netns h$number"
		ip -n "h$number" -batch - <<-END
			addr add 10.0.0.$((number + 1))/24 dev ib$number
			link set ib$number up
		END
	done
}

# add_child N PKEY: the interface pN in that partition, with the address 10.1.0.N+1.
add_child() {
	ip -n "h$1" -batch - <<-END
		link add link ib$1 name p$1 type ipoib pkey $2
		addr add 10.1.0.$(($1 + 1))/24 dev p$1
		link set p$1 up
	END
}

# on_host N COMMAND...
on_host() {
	nsenter --net="/run/netns/h$1" "${@:2}"
}

# pings N ADDRESS: with no neighbour remembered, so it needs the broadcast group and a new path.
pings() {
	ip -n "h$1" neigh flush all
	on_host "$1" ping -c1 -W1 "$2"
}

replies_are_over() {
	(($(grep -c 'bytes from' pings.log) > $1))
}

# start_pinging N ADDRESS: twenty times a second, until assert_no_ping_lost.
start_pinging() {
	start pings nsenter --net="/run/netns/h$1" ping -i0.05 "$2"
	ping_pid=$!
	await replies_are_over 5
}

assert_no_ping_lost() {
	local lost
	await replies_are_over $(($(wc -l <pings.log) + 40))
	stop "$ping_pid"
	lost=$(awk -F'seq=' '/bytes from/ && !seen[$2 + 0]++ { count++; if ($2 + 0 > last) last = $2 + 0 }
		END { print last + 1 - count " of " last + 1 }' pings.log)
	echo "pings lost: $lost"
	assert_equal "${lost%% *}" 0 'pings lost'
}

# memberships [N]: asked from that adapter. Full ones only: a sender rejoins when it next sends.
memberships() {
	saquery -C "vhca${1:-0}" --smkey 1 MCMR | awk -F'[.][.]+' '/MGID/ { group = $2 }
		/PortGid/ { port = $2 } /mlid/ { mlid = $2 }
		/JoinState/ && $2 ~ /[1357]$/ { print group, mlid, port }' | sort
}

# has_memberships COUNT [N]: at least.
has_memberships() {
	(($(memberships "${2:-0}" | wc -l) >= $1))
}

# Managers

# start_manager opensm|ibsmd N [OPTION...]: leaves its id in $manager_pid, and logs to NAME.N.log.
start_manager() {
	local name=$1.$2
	mkdir -p "$name"
	if [[ $1 == opensm ]]; then
		start "$name" env OSM_CACHE_DIR="$name" opensm -g "$(guid "$2")" -f stdout -d2 "${@:3}"
	else
		start "$name" ibsmd -g "$(guid "$2")" --state-dir "$name" --socket "$name.sock" "${@:3}"
	fi
	manager_pid=$!
}

kill_manager() {
	kill -KILL "$1"
	wait "$1" 2>/dev/null || :
}

# is_master N ASKER
is_master() {
	prints "guid $(printf %#x "$(guid "$1")"),.*MASTER" sminfo -C "vhca$2"
}

# set_partitions LINE...: for a manager that was started with "-P partitions".
set_partitions() {
	printf '%s\n' "$@" >partitions
	[[ -z ${manager_pid-} ]] || kill -HUP "$manager_pid"
}

# systemd

# property NAME [UNIT]
property() {
	systemctl show -P "$1" "${2:-ibsmd}"
}

# has_status TEXT [UNIT]: between two starts the text is stale, so the unit must be active too.
has_status() {
	systemctl -q is-active "${2:-ibsmd}" && prints "^$1" property StatusText "${2:-ibsmd}"
}

# boots: how often the scenario has called reboot_guest.
boots() {
	cat /root/boots 2>/dev/null || echo 0
}

# Shuts systemd down and boots again from the same disk. The scenario then starts from its top.
reboot_guest() {
	echo $(($(boots) + 1)) >/root/boots.new
	mv /root/boots.new /root/boots
	touch /run/reboot-wanted
	exit 0
}
