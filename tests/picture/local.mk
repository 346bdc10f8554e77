scenario_tests += tests/picture/exports.sh
scenario_tests += tests/picture/live_report.sh tests/picture/report.sh
EXTRA_DIST += tests/picture/browser.py tests/picture/odd_names.sh tests/picture/report_checks.py
