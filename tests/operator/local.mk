unit_tests += tests/operator/history_test
unit_tests += tests/operator/records_test

EXTRA_DIST += tests/operator/alerts_test.yml tests/operator/clients.py tests/operator/daemon.sh
scenario_tests += tests/operator/alerts.sh
scenario_tests += tests/operator/bad_cables.sh
scenario_tests += tests/operator/drain.sh
scenario_tests += tests/operator/dumps.sh
scenario_tests += tests/operator/event_kinds.sh
scenario_tests += tests/operator/guide.sh
scenario_tests += tests/operator/health.sh
scenario_tests += tests/operator/history.sh
scenario_tests += tests/operator/maintenance.sh
scenario_tests += tests/operator/mistyped_keys.sh
scenario_tests += tests/operator/rails.sh
scenario_tests += tests/operator/restarts.sh
scenario_tests += tests/operator/socket.sh
scenario_tests += tests/operator/trial.sh
scenario_tests += tests/operator/typed.sh
scenario_tests += tests/operator/watch.sh
if !SANITIZERS
scenario_tests += tests/operator/selene.sh
endif
scenario_tests += tests/operator/whatif.sh
EXTRA_DIST += tests/operator/slow_clients.py
scenario_tests += tests/operator/optional_services.sh tests/operator/second_rail.sh
scenario_tests += tests/operator/slow_clients.sh
scenario_tests += tests/operator/tenants.sh
scenario_tests += tests/operator/live_partitions.sh
scenario_tests += tests/operator/jobs.sh
scenario_tests += tests/operator/rest.sh
scenario_tests += tests/operator/slurm.sh
scenario_tests += tests/operator/standby.sh
scenario_tests += tests/operator/vports.sh
