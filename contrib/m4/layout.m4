dnl The paths from one installed folder to another, so that an install can be moved as a whole.
AC_DEFUN([PERFTEST_LAYOUT], [
# perftest_expand FOLDER: prints it without the variables that configure leaves for make.
perftest_expand() (
    test "$prefix" != NONE || prefix=$ac_default_prefix
    test "$exec_prefix" != NONE || exec_prefix=$prefix
    set -- "$[]1" ""
    while test "$[]1" != "$[]2"; do eval "set -- \"$[]1\" \"\$[]1\""; done
    printf '%s\n' "$[]1"
)

# perftest_relative FROM TO: links are followed, since the program follows them to find itself.
perftest_relative() {
    realpath -m --relative-to="$(perftest_expand "$[]1")/" "$(perftest_expand "$[]2")/"
}

moduledir=$libdir/$PACKAGE
AC_SUBST([bindir_to_moduledir], [$(perftest_relative "$bindir" "$moduledir")])
test -n "$bindir_to_moduledir" || AC_MSG_ERROR([realpath from GNU coreutils is required])
AC_SUBST([pkgconfigdir_to_prefix], [$(perftest_relative "$pkgconfigdir" '${prefix}')])
AC_SUBST([prefix_to_libdir], [$(perftest_relative '${prefix}' "$libdir")])
AC_SUBST([prefix_to_includedir], [$(perftest_relative '${prefix}' "$includedir")])
])
