libsm_a_SOURCES += \
	sm/store/acknowledgements.c sm/store/acknowledgements.h \
	sm/store/api_tokens.c sm/store/api_tokens.h \
	sm/store/change_log.c sm/store/change_log.h \
	sm/store/damage.c sm/store/damage.h \
	sm/store/drains.c sm/store/drains.h \
	sm/store/job_store.c sm/store/job_store.h \
	sm/store/keyring.c sm/store/keyring.h \
	sm/store/lid_store.c sm/store/lid_store.h \
	sm/store/lineage.c sm/store/lineage.h \
	sm/store/applied_policy.c sm/store/applied_policy.h \
	sm/store/partition_tables.c sm/store/partition_tables.h \
	sm/store/secret.c sm/store/secret.h \
	sm/store/stored.c sm/store/stored.h \
	sm/store/table_store.c sm/store/table_store.h
