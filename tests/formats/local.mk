unit_tests += tests/formats/lines_test tests/formats/topology_test tests/formats/tables_test
scenario_tests += tests/formats/limits.sh tests/formats/real_dumps.sh tests/formats/stock_tools.sh
EXTRA_DIST += tests/formats/quirks
unit_tests += tests/formats/node_set_test tests/formats/other_tools_test
unit_tests += tests/formats/store_test
scenario_tests += tests/formats/node_sets.sh tests/formats/plans.sh
