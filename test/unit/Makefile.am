# The unit tests. Each test_NAME.c is one cmocka program, linked against the program's library.

AM_CPPFLAGS += $(CMOCKA_CFLAGS) -DPERFTEST_SOURCE_DIR='"$(abs_top_srcdir)"'
noinst_HEADERS += test/unit/unit.h test/unit/sysfs.h

# For programs that name no libraries of their own, which only these do.
LDADD = $(measure_libraries) $(CMOCKA_LIBS)

if HAVE_CMOCKA
check_PROGRAMS += \
    test/unit/test_arguments \
    test/unit/test_blocks \
    test/unit/test_judge \
    test/unit/test_campaign \
    test/unit/test_causes \
    test/unit/test_ceiling \
    test/unit/test_compat \
    test/unit/test_graph \
    test/unit/test_histogram \
    test/unit/test_hostlist \
    test/unit/test_limits \
    test/unit/test_longer \
    test/unit/test_calibrate \
    test/unit/test_path \
    test/unit/test_pattern \
    test/unit/test_payload \
    test/unit/test_placement \
    test/unit/test_ports \
    test/unit/test_printout \
    test/unit/test_reader \
    test/unit/test_schedule \
    test/unit/test_slices \
    test/unit/test_slurm_topology \
    test/unit/test_spec \
    test/unit/test_statistics \
    test/unit/test_suspects \
    test/unit/test_table \
    test/unit/test_ucx_table \
    test/unit/test_units \
    test/unit/test_values \
    test/unit/test_progress
endif
