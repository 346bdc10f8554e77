#!/bin/bash
# A release holds every file of the repository.
# shellcheck source=tests/support/scenario.sh
. "${IBSM_SOURCE:?}/tests/support/scenario.sh"
[[ -e $IBSM_SOURCE/.git ]] || skip "this is a release already"
need git

env -u MAKEFLAGS make -s -C "${IBSM_BUILD:?}" distdir distdir="$scratch/release" >make.log 2>&1
git -C "$IBSM_SOURCE" ls-files -- ':!.git*' ':!.ci' | sort >tracked
find release ! -type d -printf '%P\n' | sort >released
assert_equal "$(comm -23 tracked released)" '' "files that no local.mk names"

version=$(ibsmd --version | cut -d' ' -f2)
assert_contains release/debian/changelog "^ibsm \\($version\\)"
assert_contains release/rpm/ibsm.spec "^Version: +$version\$"
assert_contains release/CHANGELOG.md "^## $version\$"
