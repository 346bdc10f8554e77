#!/bin/bash
# bench/everything has a row for every command, socket request, REST call and engine.
# shellcheck source=tests/support/scenario.sh
. "${IBSM_SOURCE:?}/tests/support/scenario.sh"
need python3

PYTHONDONTWRITEBYTECODE=1 python3 "$IBSM_SOURCE/bench/everything" --check
