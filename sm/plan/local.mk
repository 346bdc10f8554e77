libsm_a_SOURCES += \
	sm/plan/addresses.c sm/plan/addresses.h \
	sm/plan/capture_view.c sm/plan/capture_view.h \
	sm/plan/capture.c sm/plan/capture.h \
	sm/plan/changes.c sm/plan/changes.h \
	sm/plan/deciding.c \
	sm/plan/drained_traffic.c sm/plan/drained_traffic.h \
	sm/plan/executor.c sm/plan/executor.h \
	sm/plan/foreign_forwarding.c sm/plan/foreign_forwarding.h \
	sm/plan/healing.c sm/plan/healing.h \
	sm/plan/healing_clock.c sm/plan/healing_clock.h \
	sm/plan/hidden_routes.c sm/plan/hidden_routes.h \
	sm/plan/installing.c \
	sm/plan/job_planning.c sm/plan/job_planning.h \
	sm/plan/key_review.c sm/plan/key_review.h \
	sm/plan/key_changes.c sm/plan/key_changes.h \
	sm/plan/link_damping.c sm/plan/link_damping.h \
	sm/plan/link_progress.c sm/plan/link_progress.h \
	sm/plan/plan.h \
	sm/plan/planner.c sm/plan/planner.h \
	sm/plan/problems.c sm/plan/problems.h \
	sm/plan/review.c sm/plan/review.h \
	sm/plan/round.c sm/plan/round.h \
	sm/plan/round_state.h \
	sm/plan/route_check.c sm/plan/route_check.h \
	sm/plan/routes.c sm/plan/routes.h \
	sm/plan/topology_change.c sm/plan/topology_change.h \
	sm/plan/troubled.c sm/plan/troubled.h \
	sm/plan/unconfirmed_blocks.c sm/plan/unconfirmed_blocks.h
libsm_a_SOURCES += \
	sm/plan/vport_lids.c sm/plan/vport_lids.h \
	sm/plan/vport_reservations.c sm/plan/vport_reservations.h \
	sm/plan/vport_service.c sm/plan/vport_service.h \
	sm/plan/vport_troubles.c sm/plan/vport_troubles.h
