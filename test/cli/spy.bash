# Runs perftest under test/spy/spy.c, and counts what reached UCX.
# shellcheck shell=bash

# For setup_file.
build_spy() {
    build_library "$BATS_FILE_TMPDIR/spy.so" "$TOP/test/spy/spy.c" -pthread -ldl
}

# spied ARG...: measure, with the calls of both sides logged. The payload check is left out, since
# it sends messages of its own. SPIED_STATUS is the exit status to expect, if not 0.
spied() {
    export SPY_LOG=$BATS_TEST_TMPDIR/spy.log
    rm -f "$SPY_LOG"
    LD_PRELOAD=$BATS_FILE_TMPDIR/spy.so \
        ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}verify_asan_link_order=0 \
        exits "${SPIED_STATUS:-0}" -n 20 -w 0 --json "$RECORDS" --no-verify "$@"
}

# calls FUNCTION [NAME=VALUE...]: how often it was called with all of those.
calls() {
    awk -v wanted="$*" 'BEGIN { count = split(wanted, words, " ") }
        { for (i = 1; i <= count; i++) if (!index($0 " ", " " words[i] " ")) next; sum += $1 }
        END { print sum + 0 }' "$SPY_LOG"
}

# called LEAST[-MOST] FUNCTION [NAME=VALUE...]
called() {
    local count
    count=$(calls "${@:2}")
    ((count >= ${1%-*} && count <= ${1#*-})) || {
        echo "${*:2}: $count calls, expected $1, in:" >&2
        cat "$SPY_LOG" >&2
        return 1
    }
}

# For setup_file.
build_injector() {
    build_library "$BATS_FILE_TMPDIR/injector.so" "$TOP/test/faults/injector.c" -ldl
}

# injecting ACTION CALL AFTER COMMAND...: as test/faults/injector.c describes.
injecting() {
    FAULT_ACTION=$1 FAULT_CALL=$2 FAULT_AFTER=$3 LD_PRELOAD=$BATS_FILE_TMPDIR/injector.so \
        ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}verify_asan_link_order=0 "${@:4}"
}
