# A unit test is one cmocka program, built from the file of its name. A scenario is a script that
# runs the built programs.
unit_tests =
scenario_tests =

check_LIBRARIES = libtestsupport.a
libtestsupport_a_SOURCES = tests/support/test.h tests/support/cdg_path.h
libtestsupport_a_SOURCES += tests/support/random_fabric.c tests/support/random_fabric.h
libtestsupport_a_SOURCES += tests/support/walker.c tests/support/walker.h
libtestsupport_a_SOURCES += tests/support/mishap.c tests/support/mishap.h
libtestsupport_a_SOURCES += tests/support/files.c tests/support/files.h
libtestsupport_a_SOURCES += tests/support/judge.c tests/support/judge.h
libtestsupport_a_SOURCES += tests/support/lab_access.c tests/support/lab_access.h
libtestsupport_a_SOURCES += tests/support/lanes.c tests/support/lanes.h
libtestsupport_a_SOURCES += tests/support/loop_virtual.c tests/support/loop_virtual.h
libtestsupport_a_SOURCES += tests/support/rig.c tests/support/rig.h
libtestsupport_a_SOURCES += tests/support/store_memory.c tests/support/store_memory.h
check_PROGRAMS = $(unit_tests)
TESTS = $(unit_tests) $(scenario_tests)
EXTRA_DIST += $(scenario_tests) tests/support/scenario.sh

TEST_EXTENSIONS = .sh
# A test that hangs fails.
LOG_COMPILER = timeout --foreground --verbose --kill-after 10 300
SH_LOG_COMPILER = $(LOG_COMPILER) bash
AM_TESTS_ENVIRONMENT = export PATH="$(abs_top_builddir):$$PATH:/usr/sbin" \
	IBSM_SOURCE="$(abs_top_srcdir)" IBSM_BUILD="$(abs_top_builddir)";
include tests/routing/local.mk
include tests/operator/local.mk
include tests/soak/local.mk
include tests/fuzz/local.mk
include tests/formats/local.mk
include tests/conf/local.mk
include tests/lab/local.mk
include tests/project/local.mk
include tests/picture/local.mk
include tests/ibsim/local.mk
include tests/daemon/local.mk
include tests/traffic/local.mk
include tests/sa/local.mk
include tests/kernel/local.mk
