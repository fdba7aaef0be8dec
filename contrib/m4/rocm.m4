dnl Finds ROCm's HIP runtime, for the rocm module.
AC_DEFUN([PERFTEST_FIND_ROCM], [
AC_ARG_VAR([ROCM_PATH], [the first place to look for ROCm])
AC_ARG_WITH([rocm], [AS_HELP_STRING([--with-rocm@<:@=DIR@:>@],
    [build the ROCm module, against the ROCm under DIR @<:@default: if one is found@:>@])])
sdk_header=hip/hip_runtime_api.h
sdk_defines=-D__HIP_PLATFORM_AMD__
sdk_version_of="HIP_VERSION_MAJOR * 100 + HIP_VERSION_MINOR"
sdk_oldest=500
sdk_libraries=amdhip64
sdk_call="int count; return hipGetDeviceCount(&count);"
sdk_stubs=no
sdk_origin=$moduledir
PERFTEST_SDK_FIND([rocm], [ROCM], [ROCm], [
    PERFTEST_SDK_TRY([$ROCM_PATH])
    PERFTEST_SDK_TRY([`(rocm-sdk path --root) 2>/dev/null`])
    PERFTEST_SDK_TRY([/opt/rocm])
    PERFTEST_SDK_TRY(["the system"])])
AM_CONDITIONAL([HAVE_ROCM], [test "$rocm_found" = yes])
])
