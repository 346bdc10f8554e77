#!/bin/bash
# The report, in a browser.
# shellcheck source=tests/support/scenario.sh
. "${IBSM_SOURCE:?}/tests/support/scenario.sh"
# shellcheck source=tests/picture/odd_names.sh
. "$IBSM_SOURCE/tests/picture/odd_names.sh"
need chromium python3

ibsm-lab generate fattree2 8 --cut 1 >tree.topo
ibsm-lab generate fattree2 8 --cut 8 | odd_names >odd.topo
ibsm-lab generate torus 4 5 1 >torus.topo
ibsm-lab generate fattree3 4 --shuffle >pods.topo
ibsm-lab generate fattree2 8 | sed -E '/^\[5\].*\[7\].*"spine00"/s/4xEDR/1xEDR/' >narrow.topo
ibsm-lab generate fattree2 16 --cut 24 >worn.topo
ibsm-lab generate fattree3 16 --agents >large.topo
ibsm-lab generate mesh 6 2 | grep -Ev '^\[4\].*"sw-4"|^\[3\].*"sw-3"' |
	sed -E 's/"sw-[0-9]"/"Quantum Mellanox Technologies"/' >split.topo
cp "$IBSM_SOURCE/tests/formats/quirks/missing-and-bad-lids.topo" lids.topo
cat >pair.topo <<'EOF'
Ca 1 "H-0002c90300000010" # "left HCA-1"
[1](2c90300000011) "H-0002c90300000020"[1](2c90300000021) # lid 1 lmc 0 "right HCA-1" lid 2 4xEDR

Ca 1 "H-0002c90300000020" # "right HCA-1"
[1](2c90300000021) "H-0002c90300000010"[1](2c90300000011) # lid 2 lmc 0 "left HCA-1" lid 1 4xEDR
EOF
[[ ! -d ${IBSM_TEST_DATA-} ]] || cp "$IBSM_TEST_DATA/dumps/selene-compute.topo" selene.topo

for dump in *.topo; do
	ibsmctl report --dump "$dump" >"${dump%.topo}.html"
done
echo 'allow_credit_loops TRUE' >loops.conf
ibsmctl dump --routes --dump torus.topo --engine minhop --config loops.conf >minhop.lfts
ibsmctl report --dump torus.topo --tables minhop.lfts >torus.html
assert_lacks odd.html $'\033'
timeout 300 python3 -B "$IBSM_SOURCE/tests/picture/report_checks.py" ./*.html
