libsim_a_SOURCES += \
	sim/bridge/bridge.c sim/bridge/bridge.h \
	sim/bridge/vhca.h
