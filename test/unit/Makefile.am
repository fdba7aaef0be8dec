# The unit tests. Each test_NAME.c is one cmocka program, linked against the program's library.

AM_CPPFLAGS += $(CMOCKA_CFLAGS)
unit_libraries = $(perftest_libraries) $(CMOCKA_LIBS)

include test/unit/trust.am
