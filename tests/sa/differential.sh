#!/bin/bash
# OpenSM and then ibsmd manage one fabric, with the same LIDs and routes, and get the same queries.
# shellcheck disable=SC2034 # for inside.sh
recipe='mesh 3 2' lab_options='--no-timing'
. "${IBSM_SOURCE:?}/tests/sa/inside.sh"
need saquery python3

cat >partitions.conf <<END
Default=0x7fff, ipoib: ALL=limited, ALL_SWITCHES=full, SELF=full, $(host_guid 1)=full, $(host_guid 2)=full;
Blue=0x1, ipoib, mtu=5: $(host_guid 1)=full, $(host_guid 3)=full, $(host_guid 4)=limited;
Green=0x2, ipoib: $(host_guid 4)=full, $(host_guid 5)=full;
END
cat >qos-policy.conf <<END
qos-ulps
default: 0
any, service-id 7: 3
end-qos-ulps
END
ibsm-lab fault degrade node00003 1 1x
printf 'm_key 0\nsa_key 0x5a5a5a5a5a5a5a5a\n' >keys.conf
options=(--config "$scratch/keys.conf" --Pconfig "$scratch/partitions.conf"
	--qos --qos_policy_file "$scratch/qos-policy.conf")

differential() {
	PYTHONPATH=$IBSM_SOURCE/bench at "$1" python3 -B "$IBSM_SOURCE/tests/sa/differential.py" "$2" answers
}

# ibsmd then takes its LIDs from OpenSM's guid2lid, and a line of switches leaves no choice of routes.
power_cycle() {
	local node
	for node in $(ibsm-lab generate mesh 3 2 | sed -n 's/^\(Switch\|Ca\).*# "\([^" ]*\).*/\2/p'); do
		ibsm-lab fault remove "$node"
		ibsm-lab fault restore "$node"
	done
}

# A full member of the default partition, who sees everyone, and a limited one, who does not.
for host in 1 4; do
	start_opensm "${options[@]}"
	manager=$!
	differential 2 register
	differential $host record
	stop $manager
	rm opensm-own.log
	power_cycle

	start_ibsmd "${options[@]}"
	manager=$!
	differential 2 register
	differential $host compare
	stop $manager
	rm -r state
	power_cycle
done
