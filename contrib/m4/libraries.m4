dnl Finds the support libraries: hwloc, Jansson, libnuma and, for the unit tests, cmocka.

dnl PERFTEST_PACKAGE(NAME, name, OLDEST, IF-MISSING)
dnl Substitutes NAME_CFLAGS and NAME_LIBS, and sets name_found and name_summary. The headers become
dnl system headers, so that our warnings do not apply to them.
AC_DEFUN([PERFTEST_PACKAGE], [
PKG_CHECK_MODULES([$1], [$2 >= $3], [
    $2_found=yes
    $2_summary="$2 `$PKG_CONFIG --modversion $2 2>/dev/null`"
    $1_CFLAGS=`echo " $$1_CFLAGS" | $SED 's/ -I/ -isystem /g'`
], [
    $2_found=no
    $4
])])

AC_DEFUN([PERFTEST_FIND_LIBRARIES], [
PERFTEST_PACKAGE([HWLOC], [hwloc], [2.0],
    [AC_MSG_ERROR([hwloc 2.0 or later is required. Install libhwloc-dev or hwloc-devel.])])
PERFTEST_PACKAGE([JANSSON], [jansson], [2.11],
    [AC_MSG_ERROR([Jansson 2.11 or later is required. Install libjansson-dev or jansson-devel.])])
PERFTEST_PACKAGE([CMOCKA], [cmocka], [1.1],
    [cmocka_summary="not built: pkg-config finds no cmocka 1.1 or later"])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$cmocka_found" = yes])

AC_CHECK_HEADER([numa.h], [AC_CHECK_LIB([numa], [numa_available], [NUMA_LIBS=-lnuma])])
AS_IF([test -z "$NUMA_LIBS"],
    [AC_MSG_ERROR([libnuma is required. Install libnuma-dev or numactl-devel.])])
AC_SUBST([NUMA_LIBS])

AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SEARCH_LIBS([sqrt], [m])
])
