libsm_a_SOURCES += \
	sm/health/check.c sm/health/check.h \
	sm/health/faulty_links.c sm/health/faulty_links.h \
	sm/health/health.c sm/health/health.h \
	sm/health/history_file.c sm/health/history_file.h \
	sm/health/port_ability.c sm/health/port_ability.h
