EXTRA_DIST += bench/run bench/harness.py bench/managers.py bench/sa_client.py
EXTRA_DIST += bench/everything bench/everything_rows.py bench/everything_steps.py
EXTRA_DIST += bench/everything_table.py
EXTRA_DIST += bench/bring-up bench/failover bench/graph-engines bench/healing bench/idle bench/jobs
EXTRA_DIST += bench/lab bench/link-events bench/many-partitions bench/repair bench/route-quality
EXTRA_DIST += bench/sa bench/scale bench/slow-clients bench/tenants bench/traffic bench/tree-engines

noinst_PROGRAMS += bench/event_loop bench/route_history bench/sa_flood bench/smp_flood
bench_event_loop_LDADD = $(PROGRAM_LIBS)
bench_route_history_LDADD = $(PROGRAM_LIBS)
bench_sa_flood_LDADD = $(PROGRAM_LIBS)
bench_smp_flood_LDADD = $(PROGRAM_LIBS)
