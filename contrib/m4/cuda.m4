dnl Finds CUDA's driver API, for the cuda module.
AC_DEFUN([PERFTEST_FIND_CUDA], [
AC_ARG_VAR([CUDA_HOME], [the first place to look for CUDA])
AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda@<:@=DIR@:>@],
    [build the CUDA module, against the toolkit under DIR @<:@default: if one is found@:>@])])
sdk_header=cuda.h
sdk_defines=
sdk_version_of="CUDA_VERSION / 1000 * 100 + CUDA_VERSION % 1000 / 10"
sdk_oldest=1200
sdk_libraries=cuda
sdk_call="return cuInit(0);"
sdk_stubs=yes
sdk_origin=$moduledir
PERFTEST_SDK_FIND([cuda], [CUDA], [CUDA], [
    PERFTEST_SDK_TRY([$CUDA_HOME])
    PERFTEST_SDK_TRY([/usr/local/cuda])
    PERFTEST_SDK_TRY(["the system"])])
AM_CONDITIONAL([HAVE_CUDA], [test "$cuda_found" = yes])
])
