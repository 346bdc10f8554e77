EXTRA_DIST += bench/harness.py bench/run
EXTRA_DIST += bench/everything bench/everything_rows.py bench/everything_steps.py
EXTRA_DIST += bench/graph-engines bench/route-quality bench/tree-engines

EXTRA_DIST += bench/lab
noinst_PROGRAMS += bench/smp_flood
bench_smp_flood_LDADD = $(PROGRAM_LIBS)

EXTRA_DIST += bench/bring-up bench/failover bench/idle bench/managers.py bench/repair bench/scale

EXTRA_DIST += bench/many-partitions
EXTRA_DIST += bench/traffic
noinst_PROGRAMS += bench/event_loop
bench_event_loop_LDADD = $(PROGRAM_LIBS)
EXTRA_DIST += bench/sa bench/sa_client.py
noinst_PROGRAMS += bench/sa_flood
bench_sa_flood_LDADD = $(PROGRAM_LIBS)
EXTRA_DIST += bench/healing
noinst_PROGRAMS += bench/route_history
bench_route_history_LDADD = $(PROGRAM_LIBS)
EXTRA_DIST += bench/jobs
EXTRA_DIST += bench/tenants
