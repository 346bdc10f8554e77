# One non-recursive build. Each folder lists its own files in a local.mk.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir) $(DEPS_CFLAGS) \
	-DSYSCONFDIR='"$(sysconfdir)"' -DLOCALSTATEDIR='"$(localstatedir)"' \
	-DRUNSTATEDIR='"$(runstatedir)"' -DPKGLIBDIR='"$(pkglibdir)"'
WARNINGS = -Wall -Wextra -Wno-unused-parameter -Wconversion -Wsign-conversion -Wshadow \
	-Wcast-qual -Wwrite-strings -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	-Wno-format-truncation -Wvla -Wundef $(WERROR_CFLAGS)
AM_CFLAGS = -std=c11 -pthread $(WARNINGS) $(OPENMP_CFLAGS) $(SANITIZER_CFLAGS)
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr

# In the order in which the folders may use each other.
PROGRAM_LIBS = libcli.a libtraffic.a libsim.a libsm.a libconf.a libanalysis.a libprotocol.a \
	librouting.a libfabric.a libmad.a libbase.a \
	$(DEPS_LIBS) -lcsv -lunistring -lm
# The default is for tests. Other programs set their own to $(PROGRAM_LIBS).
LDADD = libtestsupport.a $(PROGRAM_LIBS) $(CMOCKA_LIBS)

noinst_LIBRARIES =
bin_PROGRAMS =
sbin_PROGRAMS =
noinst_PROGRAMS =
dist_man_MANS =
EXTRA_DIST = LICENSE .clang-format .clang-tidy
CLEANFILES =

include base/local.mk
include mad/local.mk
include fabric/local.mk
include routing/local.mk
include protocol/local.mk
include analysis/local.mk
include conf/local.mk
include sm/local.mk
include sim/local.mk
include traffic/local.mk
include cli/local.mk
include man/local.mk
include docs/local.mk
include systemd/local.mk
include debian/local.mk
include rpm/local.mk
include scripts/local.mk
include bench/local.mk
include tests/local.mk
