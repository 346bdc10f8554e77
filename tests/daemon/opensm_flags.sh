#!/bin/bash
# ibsmd takes OpenSM's command lines, with OpenSM as the witness of what each flag means.
# shellcheck disable=SC2034 # for inside.sh
recipe='fattree2 4' lab_options='--no-timing'
. "${IBSM_SOURCE:?}/tests/lab/inside.sh"
need opensm

# value_in FILE OPTION, with numbers in one form.
value_in() {
	local value
	value=$(sed -n "s/^$2 //p" "$1")
	if [[ $value =~ ^(0x[0-9a-f]+|[0-9]+)$ ]]; then echo $((value)); else echo "$value"; fi
}

# agrees FLAG...: each option that OpenSM changes gets the same value, or is said to have no effect.
agrees() {
	local option
	opensm -F /dev/null "$@" -c theirs >/dev/null
	assert_status 0 ibsmd -F empty "$@" -c ours
	for option in $(diff plain theirs | awk '$1 == ">" { print $2 }'); do
		grep -q "$option has no effect" stderr ||
			assert_equal "$(value_in ours "$option")" "$(value_in theirs "$option")" "$* $option"
	done
}

echo '# nothing' >empty
echo 0x0002c90300000011 >guids
echo '* *' >routes
echo 'Default=0x7fff: ALL=full;' >partitions
opensm -F /dev/null -c plain >/dev/null

# OpenSM reverses the bytes of --cc_key, though not of cc_key in a file. This key reads the same both ways.
declare -A values=([cc_key]=0x1200000000000012 [prefix_routes_file]=routes
	[console]=local [part_enforce]=in [routing_engine]=ftree [Pconfig]=partitions
	[subnet_prefix]=fe80000000000012 [smkey]=1a [guid]=2c90300000011 [D]=0x07 [debug]=3)
count=0
while read -r long rest; do
	long=${long%,} name=${long#--}
	# These are not options of the file, or OpenSM adds further logging options of its own.
	[[ ! $name =~ ^(version|help|config|create-config|daemon|V|no_part_enforce)$ ]] || continue
	value=()
	case $rest in
	*\<*file*) value=("${values[$name]-guids}") ;;
	*[\<\[]*) value=("${values[$name]-2}") ;;
	esac
	agrees "$long" "${value[@]}"
	[[ $rest != -* ]] || agrees "${rest:0:2}" "${value[@]}"
	count=$((count + 1))
done < <(opensm --help | grep '^--[A-Za-z]')
((count >= 55)) || fail "only $count flags were found in OpenSM's help"

agrees -maxsmps 4 -d2 -d0 -priority 3 -Qr --lmc=1 -d 7
assert_status 0 ibsmd -V -N -F ours -c again
assert_contains again '^sm_priority 3$'
assert_status 0 ibsmd '-?'
assert_contains stdout '^Usage'

# A script that captures the output gets its turn back, and hears of a start that failed.
printed=$(ibsmd -F empty -B --pidfile pid -f own.log 2>&1)
assert_equal "$printed" ''
trap '[[ ! -e pid ]] || kill "$(<pid)"; false || clean_up' EXIT
ibsmctl status --wait 60 >/dev/null
assert_status 2 ibsmd -F empty -B --pidfile pid
assert_contains stderr 'another daemon'
kill "$(<pid)"
wait_until 30 test ! -e pid
trap clean_up EXIT
assert_contains own.log 'SUBNET UP'
