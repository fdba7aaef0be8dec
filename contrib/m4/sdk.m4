dnl The search that UCX, ROCm and CUDA share: try each place in turn, and remember why it failed.

dnl PERFTEST_SDK_FUNCTIONS
dnl Defines the shell functions. They read a description of the SDK:
dnl   sdk_header     a header, relative to the include folder
dnl   sdk_defines    preprocessor flags that the header needs
dnl   sdk_version_of a C expression for major * 100 + minor
dnl   sdk_oldest     the least such value that works
dnl   sdk_libraries  library names, without "lib" and ".so"
dnl   sdk_call       a C statement that must link
dnl   sdk_stubs      "yes" if the library is a link-time stand-in for a driver's
dnl   sdk_origin     the folder into which the file that links it is installed
AC_DEFUN([PERFTEST_SDK_FUNCTIONS], [
perftest_multiarch=`$CC -print-multiarch 2>/dev/null`

# Sets sdk_cppflags, sdk_libs and sdk_files for the SDK under a folder, or sets sdk_problem.
perftest_sdk_locate() {
    AS_CASE([$sdk_root], [*[[!A-Za-z0-9_./+@~=-]]*],
        [sdk_problem="make cannot use a path with blanks or special characters"; return 1])
    test -d "$sdk_root" || { sdk_problem="no such folder"; return 1; }

    sdk_include=
    for sdk_dir in "$sdk_root/include" "$sdk_root"/targets/*/include; do
        test -f "$sdk_dir/$sdk_header" && { sdk_include=$sdk_dir; break; }
    done
    test -n "$sdk_include" || { sdk_problem="no include/$sdk_header"; return 1; }
    test "$sdk_include" = /usr/include || sdk_cppflags="$sdk_cppflags -isystem $sdk_include"

    sdk_libdir=
    for sdk_dir in "$sdk_root/lib/$perftest_multiarch" "$sdk_root/lib64" "$sdk_root/lib" \
                   "$sdk_root"/targets/*/lib; do
        sdk_dir=${sdk_dir%/}
        sdk_file=lib${sdk_libraries%% *}.so
        test "$sdk_stubs" = yes && test -f "$sdk_dir/stubs/$sdk_file" && sdk_dir=$sdk_dir/stubs
        test -f "$sdk_dir/$sdk_file" && { sdk_libdir=$sdk_dir; break; }
    done
    test -n "$sdk_libdir" || { sdk_problem="no $sdk_file"; return 1; }

    # The trial links these very files: with -l, the linker would pass over a broken one and
    # quietly take the system's.
    sdk_files=
    for sdk_name in $sdk_libraries; do sdk_files="$sdk_files $sdk_libdir/lib$sdk_name.so"; done

    # A RUNPATH, unlike an RPATH, yields to LD_LIBRARY_PATH. A stub must never be found at run time.
    AS_CASE([$sdk_stubs:$sdk_libdir],
        [*:/usr/lib | *:/usr/lib64 | *:"/usr/lib/$perftest_multiarch"], [sdk_ldflags=],
        [yes:*], [sdk_ldflags="-L$sdk_libdir"],
        [sdk_ldflags="-L$sdk_libdir -Wl,--enable-new-dtags -Wl,-rpath,$sdk_libdir"])
    sdk_files="$sdk_ldflags $sdk_files"
    sdk_libs="$sdk_ldflags $sdk_libs"

    # An SDK inside the prefix moves with the install. The absolute path then serves the build tree.
    AS_CASE([$sdk_ldflags:$(perftest_relative '${prefix}' "$sdk_libdir")],
        [*:.. | *:../*], [],
        [*-rpath*], [sdk_libs="-Wl,-rpath,'\$\$ORIGIN/$(perftest_relative "$sdk_origin" "$sdk_libdir")' $sdk_libs"])
}

# Sets sdk_version, and sets sdk_problem unless the SDK is new enough and links.
perftest_sdk_compile() {
    sdk_saved_cppflags=$CPPFLAGS sdk_saved_libs=$LIBS
    CPPFLAGS="$sdk_cppflags $CPPFLAGS"
    AC_COMPUTE_INT([sdk_number], [$sdk_version_of], [@%:@include <$sdk_header>], [sdk_number=0])
    sdk_version=$((sdk_number / 100)).$((sdk_number % 100))
    LIBS="$sdk_files $LIBS"
    AS_IF([test "$sdk_number" -eq 0], [sdk_problem="no usable $sdk_header"],
        [test "$sdk_number" -lt "$sdk_oldest"],
        [sdk_problem="version $sdk_version is older than $((sdk_oldest / 100)).$((sdk_oldest % 100))"],
        [AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <$sdk_header>]], [[$sdk_call]])], [],
            [sdk_problem="lib${sdk_libraries%% *}.so does not link, see config.log"])])
    CPPFLAGS=$sdk_saved_cppflags LIBS=$sdk_saved_libs
    test -z "$sdk_problem"
}

# Tries sdk_root, which is a folder or "the system", unless it is empty or the search is over.
perftest_sdk_try() {
    test "$sdk_found" = no && test -n "$sdk_root" || return 0
    sdk_problem= sdk_cppflags=$sdk_defines sdk_libs=
    for sdk_name in $sdk_libraries; do sdk_libs="$sdk_libs -l$sdk_name"; done
    sdk_files=$sdk_libs
    AS_IF([test "$sdk_root" = "the system"], [perftest_sdk_compile], [
        test -d "$sdk_root" && sdk_root=`CDPATH= cd "$sdk_root" && pwd`
        perftest_sdk_locate && perftest_sdk_compile])
    AS_IF([test -z "$sdk_problem"], [sdk_found=yes sdk_place=$sdk_root],
        [sdk_tried="${sdk_tried:+$sdk_tried; }$sdk_root: $sdk_problem"])
}
])

dnl PERFTEST_SDK_TRY(PLACE)
AC_DEFUN([PERFTEST_SDK_TRY], [AS_IF([test "$sdk_found" = no], [sdk_root=$1; perftest_sdk_try])])

dnl PERFTEST_SDK_FIND(name, NAME, Title, SEARCH)
dnl Acts on --with-name. SEARCH is a list of PERFTEST_SDK_TRY, used when no folder was given.
dnl Substitutes NAME_CPPFLAGS and NAME_LIBS, and sets name_found and name_summary.
AC_DEFUN([PERFTEST_SDK_FIND], [
AC_REQUIRE([PERFTEST_SDK_FUNCTIONS])
AC_MSG_CHECKING([for $3])
sdk_found=no sdk_tried=
AS_CASE([${with_$1-search}],
    [no], [sdk_tried="turned off by --without-$1"],
    [yes | search], [$4],
    [""], [sdk_tried="--with-$1 was given an empty folder name"],
    [PERFTEST_SDK_TRY([$with_$1])])
$1_found=$sdk_found
AS_IF([test "$sdk_found" = yes], [
    $2_CPPFLAGS=$sdk_cppflags
    $2_LIBS=$sdk_libs
    AC_MSG_RESULT([$sdk_version in $sdk_place])
    $1_summary="$3 $sdk_version in $sdk_place${sdk_tried:+ (passed over $sdk_tried)}"
], [
    AC_MSG_RESULT([no])
    $1_summary="not built: $sdk_tried"
    AS_CASE([${with_$1-no}], [no], [],
        [AC_MSG_ERROR([$3 was asked for but cannot be used ($sdk_tried)])])
])
AC_SUBST([$2_CPPFLAGS])
AC_SUBST([$2_LIBS])
])
