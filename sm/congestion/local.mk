libsm_a_SOURCES += \
	sm/congestion/congestion.c sm/congestion/congestion.h \
	sm/congestion/keys.c sm/congestion/keys.h \
	sm/congestion/visit.c sm/congestion/visit.h
