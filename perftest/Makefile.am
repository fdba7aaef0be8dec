# The program. All but main() is a library, which the unit tests and the manual's generator share.

AM_CPPFLAGS += -DPERFTEST_MODULE_DIR='"$(bindir_to_moduledir)"' \
    $(UCX_CPPFLAGS) $(HWLOC_CFLAGS) $(JANSSON_CFLAGS) $(PMIX_CFLAGS)
AM_CFLAGS += -pthread

noinst_LIBRARIES += perftest/libperftest.a
perftest_libraries = perftest/libperftest.a \
    $(UCX_LIBS) $(HWLOC_LIBS) $(NUMA_LIBS) $(JANSSON_LIBS) -ldl -lm

bin_PROGRAMS += perftest/perftest
perftest_perftest_SOURCES = perftest/main.c
perftest_perftest_LDADD = $(perftest_libraries)

# The path from the program to its modules is compiled in, and changes with --bindir and --libdir.
perftest/memory/loader.$(OBJEXT): Makefile

if !CROSS_COMPILING
noinst_PROGRAMS += perftest/manual
perftest_manual_SOURCES = perftest/manual.c
perftest_manual_LDADD = $(perftest_libraries)

completiondir = $(datadir)/bash-completion/completions
completion_DATA = perftest/completion/perftest
man_MANS += perftest/gpu-perftest.1
CLEANFILES += $(completion_DATA) perftest/gpu-perftest.1
endif

perftest/gpu-perftest.1: perftest/manual$(EXEEXT)
	$(AM_V_GEN)perftest/manual man >$@.tmp && mv $@.tmp $@

perftest/completion/perftest: perftest/manual$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) perftest/completion && perftest/manual bash >$@.tmp && mv $@.tmp $@

include perftest/sources.am
