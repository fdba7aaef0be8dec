# Hardware that this machine does not have: test/faults/hardware.c, and a made-up /proc and /sys.
# shellcheck shell=bash

# For setup_file.
build_hardware() {
    build_library "$BATS_FILE_TMPDIR/hardware.so" "$TOP/test/faults/hardware.c" -ldl
}

# pretending NAME=VALUE COMMAND...
pretending() {
    local -x "${1?}" LD_PRELOAD=$BATS_FILE_TMPDIR/hardware.so
    local -x ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}verify_asan_link_order=0
    "${@:2}"
}

# kernel_file PATH LINE...: from here on, the program sees only the files that were written so.
kernel_file() {
    export PERFTEST_FSROOT=$BATS_TEST_TMPDIR/root
    mkdir -p "$PERFTEST_FSROOT${1%/*}"
    printf '%s\n' "${@:2}" >"$PERFTEST_FSROOT$1"
}

# rdma_port DEVICE NUMBER STATE PHYSICAL-STATE
rdma_port() {
    kernel_file "/sys/class/infiniband/$1/ports/$2/state" "$3"
    kernel_file "/sys/class/infiniband/$1/ports/$2/phys_state" "$4"
}
