# scripts/fuzz builds these, in a tree of its own.
EXTRA_DIST += tests/fuzz/seeds tests/fuzz/input_file.h tests/fuzz/configuration.c tests/fuzz/dumps.c

%.fuzzer: tests/fuzz/%.c $(noinst_LIBRARIES) libtestsupport.a
	$(AM_V_CCLD)$(COMPILE) -fsanitize=fuzzer -o $@ $< $(LDADD)
EXTRA_DIST += tests/fuzz/mads.c tests/fuzz/replies.c tests/fuzz/sa.c
EXTRA_DIST += tests/fuzz/congestion.c
EXTRA_DIST += tests/fuzz/node_sets.c
EXTRA_DIST += tests/fuzz/history.c
EXTRA_DIST += tests/fuzz/jobs.c
EXTRA_DIST += tests/fuzz/rest.c
EXTRA_DIST += tests/fuzz/replication.c
EXTRA_DIST += tests/fuzz/virtualization.c
