libsm_a_SOURCES += \
	sm/election/answering.c \
	sm/election/election.c sm/election/election.h \
	sm/election/lock.c sm/election/lock.h \
	sm/election/mastership.c sm/election/mastership.h sm/election/mastership_state.h \
	sm/election/polling.c \
	sm/election/proof.c sm/election/proof.h
