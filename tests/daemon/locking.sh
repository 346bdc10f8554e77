# shellcheck shell=bash
# What the scenarios about locking share. They run in a lab of 'fattree2 4'.
need sminfo smpquery saquery ibnetdiscover ibportstate

cat >tenants.conf <<'END'
Default=0x7fff: ALL=limited, SELF=full;
red=0x10: 0x0002c90300000051=full, 0x0002c90300000061=full;
blue=0x20: 0x0002c90300000071=full;
END
: >ibsmd.conf

at_tenant() {
	ibsm-lab exec --at node00004 -- "$@"
}

# status_holds FILTER [OPTION...]
status_holds() {
	{ ibsmctl "${@:2}" status --json 2>/dev/null || true; } | grep . | jq -e "$1" >/dev/null
}

# state_is NODE STATE
state_is() {
	ibsm-lab exec --at "$1" -- sminfo -D 0 2>/dev/null | grep -q "SMINFO_$2"
}

# protection_is LEVEL: of a tenant's port, and of its switch.
protection_is() {
	at_tenant smpquery -D portinfo 0 1 | grep -q "^ProtectBits:\.*$1$" &&
		at_tenant smpquery -D portinfo 0,1 0 | grep -q "^ProtectBits:\.*$1$"
}
