noinst_LIBRARIES += libsim.a
libsim_a_SOURCES = sim/lab.c sim/lab.h

include sim/core/local.mk
include sim/device/local.mk
include sim/kernel/local.mk
include sim/hosts/local.mk
include sim/faults/local.mk
include sim/inspect/local.mk
include sim/bridge/local.mk
include sim/server/local.mk
include sim/shim/local.mk
