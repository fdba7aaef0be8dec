#!/usr/bin/env bats
# An install from the distributed sources works with those sources gone and after it was moved, and
# the manual's module builds against it. Only measuring needs UCX, and the user chooses which.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load cases

setup_file() {
    local source=$BATS_FILE_TMPDIR/source options name first=$BATS_FILE_TMPDIR/first
    export PREFIX=$BATS_FILE_TMPDIR/prefix
    unset MAKEFLAGS MAKELEVEL
    timeout 60 make -s -C "$PERFTEST_BUILD" distdir distdir="$source"
    # With the objects of the build under test, make compiles only what depends on the prefix.
    for name in .dirstamp '*.o'; do
        (cd "$PERFTEST_BUILD" && find perftest modules -name "$name" -exec cp --parents -t "$source" {} +)
    done
    eval "options=($("$PERFTEST_BUILD/config.status" --config))"
    (
        cd "$source" &&
            timeout 60 ./configure "${options[@]}" --prefix="$first" --libdir="$first/lib" \
                --srcdir=. --disable-dependency-tracking &&
            timeout 100 make -j2 install
    )
    rm -rf "$source"
    mv "$first" "$PREFIX"
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    unset PERFTEST_MODULE_PATH
    export PERFTEST=$PREFIX/bin/perftest
    export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig PATH=$PREFIX/bin:$PATH
}

# from_manual LANGUAGE: prints the manual's block of code in that language.
from_manual() {
    sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`/!p}" "$TOP/docs/modules.md"
}

@test "the installed program measures, and has its manual page and completion" {
    perftest --local -t tag_bw -n 1000 --json - | jq -e '.status == "ok" and .verified'
    [[ -s $PREFIX/share/man/man1/gpu-perftest.1 ]]
    [[ -s $PREFIX/share/bash-completion/completions/perftest ]]
}

# The dynamic loader stops at the first file of the name, even if that is no library.
spoil_ucx() {
    mkdir spoilt
    echo text >spoilt/libucp.so.0
    export LD_LIBRARY_PATH=$PWD/spoilt
}

@test "with no UCX that loads, all that does not measure works" {
    local saved=$TOP/test/fixtures/format-1
    spoil_ucx
    exits 0 --help
    contains "$output" tag_bw
    same "$stderr" ""
    exits 0 --version
    contains "$output" "perftest $(pkg-config --modversion gpu-perftest) (no UCX)"
    says spoilt/libucp.so.0
    # One run a side is too few to decide.
    cp "$saved/results.jsonl" .
    exits 5 compare "$saved/results.jsonl" results.jsonl
    grep '^bw ' <<<"$output"
    exits 0 report results.jsonl -o plot.gp
    grep '^4096 ' plot.gp
    exits 0 accept --from "$saved/acceptance.jsonl" --min-bw 1MiB/s
    contains "$output" PASS
}

@test "with no UCX that loads, a case or a list exits with 3 and the cause" {
    spoil_ucx
    for command in "-l -t tag_bw" "--local -t tag_bw" "--local -t am_bw -x posix -d memory" list; do
        # shellcheck disable=SC2086 # the words are the arguments
        exits 3 $command
        says "UCX cannot be loaded" spoilt/libucp.so.0
    done
}

@test "accept fails a host whose UCX does not load, and gives the cause" {
    spoil_ucx
    exits 1 accept --local=2
    grep -E '^  host .*: UCX cannot be loaded: .*spoilt/libucp.so.0' <<<"$output"
}

@test "an install that lacks its measuring library names the file" {
    cp -R "$PREFIX" copy
    rm copy/lib/gpu-perftest/measure-ucx.so
    PERFTEST=copy/bin/perftest exits 3 -l -t tag_bw
    says "copy/lib/gpu-perftest/measure-ucx.so is missing"
}

@test "LD_LIBRARY_PATH and LD_PRELOAD each choose the UCX, and the path is still traced" {
    local version libraries choice
    ! is_sanitized || skip "only test/lane shields a sanitized build from a newer UCX"
    # UCX 1.15 does not describe its requests, so there only the trace can name the transport.
    for version in 1.15 1.22; do
        require_lane "ucx-$version"
        libraries=$("$TOP/test/lane" --prefix "$LANE")/lib
        for choice in LD_LIBRARY_PATH="$libraries" LD_PRELOAD="$libraries/libucp.so.0"; do
            rm -f "$RECORDS"
            timeout 60 env "$choice" UCX_TLS=tcp "$PERFTEST" --local -t tag_bw -s 1M -n 20 \
                --json "$RECORDS"
            all_verified 1
            every_record "all(.client, .server; .ucx_version | startswith(\"$version.\"))"
            every_record '.path.transports == ["tcp/lo"]'
        done
    done
}

@test "every GPU module that was built is installed and found" {
    compgen -G "$PERFTEST_BUILD/modules/*.so" >built || skip "no GPU module was built"
    run -0 perftest list
    while IFS= read -r module; do
        [[ -f $PREFIX/lib/gpu-perftest/${module##*/} ]]
        [[ $output != *"there is no ${module##*/}"* ]]
    done <built
}

@test "the modules are found through a link, PATH, a relative name and the dynamic loader" {
    local loader
    cp -R "$PREFIX" "a copy"
    mkdir -p "a copy/lib/gpu-perftest" links
    echo text >"a copy/lib/gpu-perftest/marker.so"
    ln -s "../a copy/bin/perftest" links/other-name
    loader=$(readelf -l "$PERFTEST" | sed -n 's/.*interpreter: \(.*\)]/\1/p')
    finds_marker() {
        run -3 timeout 60 "$@" -l -t tag_bw -m marker
        [[ $output == *"$(pwd -P)/a copy/lib/gpu-perftest/marker.so"* ]]
    }
    finds_marker links/other-name
    finds_marker env PATH="$PWD/links" other-name
    finds_marker env -C "a copy/bin" ./perftest
    # LeakSanitizer cannot tell the loader's own allocations when the loader is the program.
    finds_marker env ASAN_OPTIONS="${ASAN_OPTIONS:-}:detect_leaks=0" "$loader" links/other-name
}

@test "the manual's module builds and runs by the manual's commands" {
    from_manual c >mapped.c
    run -0 timeout 60 bash -ec "$(from_manual sh)"
    grep -E '^  mapped-shared +available' <<<"$output"
    jq -e '.verified and .spec.memory == ["mapped", "mapped-shared"]' mapped.jsonl
}

@test "a module in the folder that pkg-config names needs no variable" {
    local flags folder
    read -r -a flags < <(pkg-config --cflags gpu-perftest)
    folder=$(pkg-config --variable=moduledir gpu-perftest)
    [[ $folder == "$PREFIX"/* ]]
    run -2 perftest --local -t tag_bw -n 1000 -m mapped
    mkdir -p "$folder"
    from_manual c | cc -std=c11 -Wall -Wextra -Werror -shared -fPIC "${flags[@]}" \
        -o "$folder/mapped.so" -x c -
    perftest --local -t tag_bw -n 1000 -m mapped --json - | jq -e '.client.memory == "mapped"'
}

@test "each installed library is in a Debian package and in an RPM" {
    local library
    for library in "$PERFTEST_BUILD"/{perftest,modules}/*.so; do
        [[ -e $library ]] || continue
        grep -Fx "usr/lib/*/gpu-perftest/${library##*/}" "$TOP"/contrib/packaging/debian/*.install
        grep -Fx "%{_libdir}/%{name}/${library##*/}" "$TOP/contrib/packaging/gpu-perftest.spec"
    done
}

@test "the packages carry the version that is installed" {
    local version
    version=$(pkg-config --modversion gpu-perftest)
    grep -x "Version: *$version" "$TOP/contrib/packaging/gpu-perftest.spec"
    [[ $(head -n 1 "$TOP/contrib/packaging/debian/changelog") == "gpu-perftest ($version-"* ]]
}
