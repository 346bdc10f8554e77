noinst_LIBRARIES += libsm.a
libsm_a_SOURCES = \
	sm/manager.c sm/manager.h \
	sm/traps.c sm/traps.h \
	sm/watch.c sm/watch.h

include sm/control/local.mk
include sm/election/local.mk
include sm/health/local.mk
include sm/perf/local.mk
include sm/model/local.mk
include sm/plan/local.mk
include sm/policy/local.mk
include sm/phases/local.mk
include sm/round/local.mk
include sm/sa/local.mk
include sm/store/local.mk
include sm/subnet/local.mk
