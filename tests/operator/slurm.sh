#!/bin/bash
# The hook under a real slurmctld, with five nodes of the lab's hosts.
# shellcheck source=tests/operator/daemon.sh
. "${IBSM_SOURCE:?}/tests/operator/daemon.sh"
need slurmctld slurmd salloc squeue scancel sinfo unshare ip

# Slurm listens on every address, so it gets a network that has nothing but loopback.
if [[ ! ${IBSM_OWN_NETWORK-} ]]; then
	unshare --net --uts true || skip "it needs root, for a network namespace"
	IBSM_OWN_NETWORK=1 unshare --net --uts \
		bash "$IBSM_SOURCE/tests/operator/slurm.sh"
	exit
fi
ip link set lo up
# Names resolve only if there is an address besides 127.0.0.1.
ip address replace 127.0.0.2/8 dev lo
hostname localhost
hook=$IBSM_SOURCE/scripts/slurm-hook
export SLURM_CONF=$scratch/slurm.conf

start_slurm() {
	local node
	# Slurm passes no environment on.
	printf '#!/bin/sh\nPATH="%s" IBSM_SOCKET="%s" exec "%s"\n' "$PATH" "$IBSM_SOCKET" "$hook" >hook
	chmod +x hook
	mkdir slurm
	cat >slurm.conf <<-END
		ClusterName=test
		SlurmctldHost=localhost
		AuthType=auth/none
		CredType=cred/none
		MailProg=/bin/true
		SlurmUser=root
		StateSaveLocation=$scratch/slurm
		SlurmctldPidFile=$scratch/slurm/pid
		SlurmdSpoolDir=$scratch/slurm/%n
		SlurmdPidFile=$scratch/slurm/%n.pid
		ProctrackType=proctrack/pgid
		SchedulerParameters=sched_interval=1
		PrologSlurmctld=$scratch/hook
		EpilogSlurmctld=$scratch/hook
		NodeName=node[00000-00004] NodeHostname=localhost Port=[17000-17004]
		PartitionName=all Nodes=ALL Default=YES
	END
	start slurmctld env -u LD_PRELOAD slurmctld -D
	for node in node0000{0..4}; do
		start "$node" env -u LD_PRELOAD slurmd -D -N "$node"
	done
	wait_until 60 has_idle_nodes 5
}

has_idle_nodes() {
	[[ $(sinfo --noheader --Node --format=%T 2>/dev/null | grep -cx idle) == "$1" ]]
}

allocate() {
	timeout 30 salloc --no-shell --quiet --nodelist="$1"
}

has_jobs() {
	[[ $(ibsmctl job list --json | jq -r 'map("\(.name):\(.servers)") | join(" ")') == "$*" ]]
}

is_running() {
	[[ $(squeue --noheader --jobs="$1" --format=%T) == RUNNING ]]
}

story() {
	start_daemon
	start_slurm
	ibsmctl job add by-hand 'node000[30-31]'
	allocate 'node[00000-00001,00004]'
	allocate 'node[00002-00003]'
	wait_until 20 has_jobs by-hand:2 1:3 2:2
	scancel 1
	wait_until 20 has_jobs by-hand:2 2:2

	# A daemon that hangs, and then one that is gone, stops no job.
	kill -STOP "$daemon"
	allocate 'node[00000-00001]'
	wait_until 20 is_running 3
	kill -KILL "$daemon"
	stop "$daemon"
	scancel 2
	allocate 'node[00002-00004]'
	wait_until 20 is_running 4
	assert_status 2 "$hook" sync

	start_daemon
	SLURM_CONF=/dev/null assert_status 2 "$hook" sync
	ibsmctl job list | grep "^by-hand " >/dev/null
	"$hook" sync
	has_jobs by-hand:2 3:2 4:3 || has_jobs by-hand:2 4:3 3:2 || fail "$(ibsmctl job list)"
}

ibsm-lab generate fattree2 8 >fabric.topo
tell_in_lab fabric.topo
