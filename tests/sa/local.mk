libtestsupport_a_SOURCES += tests/sa/client.c tests/sa/client.h tests/sa/layouts.h
unit_tests += tests/sa/multicast_test
unit_tests += tests/sa/paths_test
unit_tests += tests/sa/registrations_test
unit_tests += tests/sa/tenants_test

EXTRA_DIST += tests/sa/differential.py tests/sa/inside.sh
scenario_tests += tests/sa/differential.sh
scenario_tests += tests/sa/osmtest.sh
scenario_tests += tests/sa/tenants.sh
unit_tests += tests/sa/routers_test
unit_tests += tests/sa/vports_test
