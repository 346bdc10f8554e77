libsm_a_SOURCES += \
	sm/control/access_change.c sm/control/access_change.h \
	sm/control/acknowledging.c \
	sm/control/changes.c \
	sm/control/control.c sm/control/control.h sm/control/request.h \
	sm/control/counters.c \
	sm/control/drain_requests.c \
	sm/control/drains.c \
	sm/control/findings.c sm/control/findings.h \
	sm/control/groups.c \
	sm/control/history.c \
	sm/control/isolation.c \
	sm/control/job_congestion.c sm/control/job_congestion.h \
	sm/control/job_events.c sm/control/job_events.h \
	sm/control/job_following.c sm/control/job_following.h \
	sm/control/job_records.c sm/control/job_records.h \
	sm/control/job_requests.c \
	sm/control/journal.c sm/control/journal.h \
	sm/control/maintenance.c sm/control/maintenance.h \
	sm/control/membership.c sm/control/membership.h \
	sm/control/metrics.c sm/control/metrics.h \
	sm/control/partition_requests.c \
	sm/control/path_report.c sm/control/path_report.h \
	sm/control/port_metrics.c sm/control/port_metrics.h \
	sm/control/queries.c \
	sm/control/storms.c sm/control/storms.h \
	sm/control/replication_requests.c sm/control/replication_requests.h \
	sm/control/snapshot_write.c sm/control/snapshot_write.h \
	sm/control/standby_calls.c sm/control/standby_calls.h \
	sm/control/status.c sm/control/status.h
libsm_a_SOURCES += sm/control/token_requests.c
libsm_a_SOURCES += sm/control/vports.c sm/control/vports.h
