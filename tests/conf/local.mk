unit_tests += tests/conf/options_test tests/conf/policy_test
scenario_tests += tests/conf/honoured.sh tests/conf/migration.sh tests/conf/real_files.sh
unit_tests += tests/conf/congestion_routers_test
scenario_tests += tests/conf/like_opensm.sh
