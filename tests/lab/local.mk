libtestsupport_a_SOURCES += tests/lab/fixture.c tests/lab/fixture.h
unit_tests += tests/lab/faults_test
unit_tests += tests/lab/mads_test
unit_tests += tests/lab/quirks_test
unit_tests += tests/lab/rules_test
unit_tests += tests/lab/transactions_test

# Runs only inside a lab, which umad.sh provides.
check_PROGRAMS += tests/lab/umad_test

EXTRA_DIST += tests/lab/inside.sh
scenario_tests += tests/lab/commands.sh
scenario_tests += tests/lab/hosts.sh
scenario_tests += tests/lab/planes.sh
scenario_tests += tests/lab/profiles.sh
scenario_tests += tests/lab/round_trip.sh
scenario_tests += tests/lab/stock_tools.sh
scenario_tests += tests/lab/umad.sh
