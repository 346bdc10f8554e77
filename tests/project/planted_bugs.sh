# Every bug of plant_bugs.py still has its place in the sources.
. "${IBSM_SOURCE:?}/tests/support/scenario.sh"
need python3

python3 "$IBSM_SOURCE/tests/soak/plant_bugs.py" --check
