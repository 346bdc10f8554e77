libsim_a_SOURCES += \
	sim/hosts/hosts.c sim/hosts/hosts.h sim/hosts/host_state.h
