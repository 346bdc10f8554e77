libsim_a_SOURCES += \
	sim/faults/fault_words.c sim/faults/fault_words.h \
	sim/faults/faults.c sim/faults/faults.h \
	sim/faults/script.c sim/faults/script.h
libsim_a_SOURCES += sim/faults/vports.c sim/faults/vports.h
