# The one Makefile. Each folder's Makefile.am is a fragment that adds to the variables below.

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/perftest -I$(top_srcdir)/modules
AM_CFLAGS = -std=gnu11 -fPIC -fvisibility=hidden $(WARNING_CFLAGS)
ARFLAGS = cr

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
EXTRA_PROGRAMS =
noinst_LIBRARIES =
check_LIBRARIES =
noinst_HEADERS =
man_MANS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE README README.md docs .ci .clang-format .clang-tidy

include modules/Makefile.am
include perftest/Makefile.am
include contrib/Makefile.am
include test/Makefile.am
