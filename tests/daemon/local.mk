libtestsupport_a_SOURCES += tests/support/outside.c tests/support/outside.h

unit_tests += tests/daemon/adaptive_routing_test
unit_tests += tests/daemon/bring_up_test
unit_tests += tests/daemon/congestion_test
unit_tests += tests/daemon/devices_test
unit_tests += tests/daemon/drift_test
unit_tests += tests/daemon/faults_test
unit_tests += tests/daemon/lock_test
unit_tests += tests/daemon/managers_test
unit_tests += tests/daemon/redirect_test
unit_tests += tests/daemon/repair_time_test
unit_tests += tests/daemon/requests_test
unit_tests += tests/daemon/secret_test
unit_tests += tests/daemon/sharp_test
unit_tests += tests/daemon/state_test
unit_tests += tests/daemon/unreachable_test

scenario_tests += tests/daemon/subnet_list.sh
scenario_tests += tests/daemon/opensm_flags.sh tests/daemon/process.sh
if !SANITIZERS
scenario_tests += tests/daemon/beside_opensm.sh tests/daemon/locked_beside_others.sh \
	tests/daemon/locked_upgrade.sh
endif
unit_tests += tests/daemon/partition_hold_test
unit_tests += tests/daemon/live_partitions_test
EXTRA_DIST += tests/daemon/state-0.1.0 tests/daemon/locking.sh
scenario_tests += tests/daemon/released_state.sh
unit_tests += tests/daemon/jobs_test
libtestsupport_a_SOURCES += tests/support/live_change.c tests/support/live_change.h
unit_tests += tests/daemon/model_test
unit_tests += tests/daemon/replication_test
unit_tests += tests/daemon/replication_parts_test
unit_tests += tests/daemon/table_store_test
unit_tests += tests/daemon/vports_test tests/daemon/vports_races_test
tests_daemon_vports_races_test_SOURCES = tests/soak/loops.c tests/daemon/vports_races_test.c
libtestsupport_a_SOURCES += tests/support/vport_judge.c tests/support/vport_judge.h
libtestsupport_a_SOURCES += tests/support/vport_rig.c tests/support/vport_rig.h
