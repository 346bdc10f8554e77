noinst_LIBRARIES += libsm.a
libsm_a_SOURCES = sm/manager.c sm/manager.h sm/manager_state.h sm/manager_status.c

include sm/access/local.mk
include sm/attributes/local.mk
include sm/congestion/local.mk
include sm/control/local.mk
include sm/discovery/local.mk
include sm/election/local.mk
include sm/health/local.mk
include sm/model/local.mk
include sm/multicast/local.mk
include sm/perf/local.mk
include sm/plan/local.mk
include sm/policy/local.mk
include sm/replication/local.mk
include sm/rest/local.mk
include sm/sa/local.mk
include sm/store/local.mk
