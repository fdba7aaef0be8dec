# The unit tests. Each test_NAME.c is one cmocka program, linked against the program's library.

AM_CPPFLAGS += $(CMOCKA_CFLAGS)
unit_libraries = $(perftest_libraries) $(CMOCKA_LIBS)

if HAVE_CMOCKA
check_PROGRAMS += test/unit/test_arguments
test_unit_test_arguments_LDADD = $(unit_libraries)
check_PROGRAMS += test/unit/test_pace
test_unit_test_pace_LDADD = $(unit_libraries)
check_PROGRAMS += test/unit/test_table
test_unit_test_table_LDADD = $(unit_libraries)
check_PROGRAMS += test/unit/test_units
test_unit_test_units_LDADD = $(unit_libraries)
check_PROGRAMS += test/unit/test_values
test_unit_test_values_LDADD = $(unit_libraries)
check_PROGRAMS += test/unit/test_watch
test_unit_test_watch_LDADD = $(unit_libraries)
endif

include test/unit/trust.am
include test/unit/gate.am
include test/unit/accept.am
