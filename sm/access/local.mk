libsm_a_SOURCES += \
	sm/access/paths.c sm/access/paths.h \
	sm/access/reconcile.c \
	sm/access/scheduler.c \
	sm/access/session.c \
	sm/access/session_state.h \
	sm/access/sessions.h
