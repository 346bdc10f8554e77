EXTRA_DIST += tests/project/installed.sh
scenario_tests += tests/project/notify.sh

if !SANITIZERS
scenario_tests += tests/project/distribution.sh tests/project/include_order.sh
scenario_tests += tests/project/install.sh tests/project/planted_bugs.sh
scenario_tests += tests/project/unique_symbols.sh tests/project/benchmark_rows.sh
endif
