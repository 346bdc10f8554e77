noinst_LIBRARIES += libbase.a
libbase_a_SOURCES = \
	base/alloc.c base/alloc.h \
	base/cells.c base/cells.h \
	base/clock.h \
	base/detached_call.c base/detached_call.h \
	base/digest.h \
	base/directories.c base/directories.h \
	base/error.c base/error.h \
	base/hash.h \
	base/heap.h \
	base/large_file.c base/large_file.h \
	base/lines.c base/lines.h \
	base/json.c base/json.h \
	base/log.c base/log.h \
	base/loop.c base/loop.h base/loop_backend.h \
	base/loop_event.c base/loop_event.h \
	base/quantity.c base/quantity.h \
	base/rng.h \
	base/scan.h \
	base/spelling.c base/spelling.h \
	base/state_file.c base/state_file.h \
	base/store.h base/store_files.c \
	base/text.c base/text.h \
	base/thread.h \
	base/transpose.h \
	base/vector.h \
	base/whole_file.c base/whole_file.h
