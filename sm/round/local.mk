libsm_a_SOURCES += \
	sm/round/addresses.c sm/round/addresses.h \
	sm/round/troubled.c sm/round/troubled.h \
	sm/round/capture.c sm/round/capture.h \
	sm/round/changes.c sm/round/changes.h \
	sm/round/contact.c sm/round/contact.h \
	sm/round/planner.c sm/round/planner.h \
	sm/round/problems.c sm/round/problems.h \
	sm/round/review.c sm/round/review.h \
	sm/round/round.c sm/round/round.h \
	sm/round/stages.h sm/round/reading_stages.c sm/round/writing_stages.c \
	sm/round/unsure.c sm/round/unsure.h
