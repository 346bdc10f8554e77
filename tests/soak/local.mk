unit_tests += tests/soak/soak_test
tests_soak_soak_test_SOURCES = \
	tests/soak/balance.c tests/soak/balance.h \
	tests/soak/functions.c tests/soak/functions.h \
	tests/soak/link_changes.c tests/soak/link_changes.h \
	tests/soak/loops.c tests/soak/loops.h \
	tests/soak/soak_test.c \
	tests/soak/storm.c tests/soak/storm.h \
	tests/soak/tenancy.c tests/soak/tenancy.h \
	tests/soak/invariants.c tests/soak/invariants.h \
	tests/soak/world.c tests/soak/world.h

unit_tests += tests/soak/repair_soak_test
tests_soak_repair_soak_test_SOURCES = tests/soak/repair_soak_test.c tests/soak/world.c

EXTRA_DIST += tests/soak/plant_bugs.py

unit_tests += tests/soak/witness_test
tests_soak_witness_test_SOURCES = tests/soak/loops.c tests/soak/witness_test.c

unit_tests += tests/soak/changing_routes_test
tests_soak_changing_routes_test_SOURCES = tests/soak/changing_routes_test.c tests/soak/loops.c

unit_tests += tests/soak/races_test
tests_soak_races_test_SOURCES = tests/soak/loops.c tests/soak/races_test.c

unit_tests += tests/soak/stale_plans_test
