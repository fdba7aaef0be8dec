dnl Finds UCX, which is required, and probes for the parts of its API that are newer than 1.13.
AC_DEFUN([PERFTEST_FIND_UCX], [
AC_ARG_WITH([ucx], [AS_HELP_STRING([--with-ucx=DIR],
    [use the UCX installed under DIR @<:@default: pkg-config's, then the system's@:>@])])
sdk_header=ucp/api/ucp.h
sdk_defines=
sdk_version_of="UCP_API_MAJOR * 100 + UCP_API_MINOR"
sdk_oldest=113
sdk_libraries="ucp uct ucs"
sdk_call="return ucp_get_version_string() == 0;"
sdk_stubs=no
sdk_origin=$moduledir
PERFTEST_SDK_FIND([ucx], [UCX], [UCX], [
    PERFTEST_SDK_TRY([`$PKG_CONFIG --variable=prefix ucx 2>/dev/null`])
    PERFTEST_SDK_TRY(["the system"])])
AS_IF([test "$ucx_found" = no], [AC_MSG_ERROR([UCX 1.13 or later is required ($sdk_tried).
Install libucx-dev or ucx-devel, or give --with-ucx=DIR.])])

ucx_saved_cppflags=$CPPFLAGS
CPPFLAGS="$UCX_CPPFLAGS $CPPFLAGS"
AC_CHECK_DECLS([UCP_ERR_HANDLING_MODE_FAILOVER], [], [], [[#include <ucp/api/ucp.h>]])
CPPFLAGS=$ucx_saved_cppflags
])
