#!/bin/bash
# An installation stays under its prefix, works away from the tree, and has units that systemd
# accepts and finds tight.
# shellcheck source=tests/support/scenario.sh
. "${IBSM_SOURCE:?}/tests/support/scenario.sh"

in_build() {
	env -u MAKEFLAGS make -s -C "${IBSM_BUILD:?}" "$@" >>make.log 2>&1
}

in_build install DESTDIR="$scratch/root"
prefix=$(sed -n 's/^prefix = //p' "$IBSM_BUILD/Makefile")
assert_equal "$(find root ! -type d ! -path "root${prefix%/}/*")" '' "files outside the prefix"
bash "$IBSM_SOURCE/tests/project/installed.sh" "$scratch/root$prefix"

need systemd-analyze
mkdir units
for unit in "root$prefix"/lib/systemd/system/*; do
	sed "s#^ExecStart=#&$scratch/root#" "$unit" >"units/${unit##*/}"
done
for unit in units/ibsmd{,-wait-online}{,@0x0002c90300000011}.service; do
	assert_status 0 systemd-analyze verify --man=no "$unit"
	# An unknown directive is only a warning.
	assert_lacks stderr ibsmd
done
# On a scale to 100, where a unit without a sandbox has 96.
assert_status 0 systemd-analyze security --offline=true --threshold=25 units/ibsmd.service

in_build uninstall DESTDIR="$scratch/root"
assert_equal "$(find root ! -type d)" '' "files left behind"
