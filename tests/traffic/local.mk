libtestsupport_a_SOURCES += tests/traffic/census.c tests/traffic/census.h
libtestsupport_a_SOURCES += tests/traffic/trial.c tests/traffic/trial.h
unit_tests += tests/traffic/parts_test
unit_tests += tests/traffic/theory_test
unit_tests += tests/traffic/transport_test
unit_tests += tests/traffic/workload_test
scenario_tests += tests/traffic/command.sh
scenario_tests += tests/traffic/lab.sh
