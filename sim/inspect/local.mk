libsim_a_SOURCES += \
	sim/inspect/inspect.c sim/inspect/inspect.h \
	sim/inspect/probe.c sim/inspect/probe.h
