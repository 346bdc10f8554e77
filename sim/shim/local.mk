# A preloaded library, linked like a program so that libtool is not needed. It has no sanitizers,
# because it is loaded into programs that have none.
shimdir = $(pkglibdir)
shim_PROGRAMS = ibsm-lab-shim.so
ibsm_lab_shim_so_SOURCES = \
	sim/server/protocol.c sim/server/write_queue.c \
	sim/shim/device.c sim/shim/device.h \
	sim/shim/preload.c
ibsm_lab_shim_so_CFLAGS = -std=c11 -pthread $(WARNINGS) -fPIC -fvisibility=hidden \
	-fno-delete-null-pointer-checks
ibsm_lab_shim_so_LDFLAGS = -shared
ibsm_lab_shim_so_LDADD = -ldl
