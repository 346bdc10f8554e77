AC_INIT([ibsm], [0.2.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([base/loop.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_OPENMP

PKG_CHECK_MODULES([DEPS], [libibumad libibmad libevent libevent_openssl libevent_pthreads libsystemd
	jansson libsodium openssl >= 3])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [],
	[AC_MSG_WARN([cmocka is missing: "make check" will not build])])
AC_CHECK_HEADER([csv.h], [], [AC_MSG_ERROR([csv.h is missing (Debian: libcsv-dev)])])
AC_CHECK_HEADER([uthash.h], [], [AC_MSG_ERROR([uthash.h is missing (Debian: uthash-dev)])])
AC_CHECK_HEADER([unistr.h], [], [AC_MSG_ERROR([unistr.h is missing (Debian: libunistring-dev)])])

AC_ARG_ENABLE([werror], AS_HELP_STRING([--enable-werror], [treat warnings as errors]))
AS_IF([test "$enable_werror" = yes], [WERROR_CFLAGS=-Werror])
AC_SUBST([WERROR_CFLAGS])

AC_ARG_ENABLE([sanitizers],
	AS_HELP_STRING([--enable-sanitizers], [build with AddressSanitizer and UBSan]))
AS_IF([test "$enable_sanitizers" = yes],
	[SANITIZER_CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([SANITIZER_CFLAGS])
AM_CONDITIONAL([SANITIZERS], [test "$enable_sanitizers" = yes])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
