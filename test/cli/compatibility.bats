#!/usr/bin/env bats
# Runs ucx_perftest and perftest over the same arguments: what works there works here, and reads alike.
# shellcheck disable=SC2154,SC2030,SC2031 # bats sets output, anew for each run

load helpers
load cases

SHORT=(-n 5 -w 1)

# use_reference LANE: sets REFERENCE to the command for that lane's ucx_perftest.
use_reference() {
    local program
    require_lane "$1"
    program=$("$TOP/test/lane" --prefix "$1")/bin/ucx_perftest
    [[ -x $program ]] || lane_is_missing "lane $1: there is no $program; install ucx-utils"
    REFERENCE=(timeout --kill-after=5 60 "$TOP/test/lane" "$1" "$program")
}

# UCT has no short put of several pieces: ucx_perftest takes that layout, and then sends nothing.
write_uct_cases() {
    local test layout
    for test in "${UCT_TESTS[@]}"; do
        for layout in short shortiov bcopy zcopy; do
            [[ $test:$layout == put_*:shortiov ]] || echo "$test:$layout -t $test -D $layout"
        done
    done >"$BATCH"
}

# ucx_perftest hangs in a put ping-pong of pieces.
write_ucp_cases() {
    local test layout
    for test in "${UCP_TESTS[@]}"; do
        for layout in "$@"; do
            [[ $test:$layout == ucp_put_lat:*iov* ]] || echo "$test:${layout/,/+} -t $test -D $layout"
        done
    done >"$BATCH"
}

# The names of the cases that have a row in the CSV on stdin.
measured() {
    sed -nE 's/^([a-z_]+:[a-z+]+),.*/\1/p' | sort
}

# ours_covers THEIR-CSV ARG...
ours_covers() {
    local theirs
    theirs=$(measured <<<"$1")
    contains "$theirs" : &&
        exits 0 "${@:2}" "${SHORT[@]}" -b "$BATCH" -f -v &&
        same "$(comm -23 <(echo "$theirs") <(measured <<<"$output"))" ""
}

# Its exit status tells only of a batch's last case, but one that was stopped has not tried them all.
compare_loopback() {
    run "${REFERENCE[@]}" -l "$@" "${SHORT[@]}" -b "$BATCH" -f -v
    ((status == 0 || status == 255)) && ours_covers "$output" -l "$@"
}

# Its server listens on every interface, so both of its sides run in a namespace with only lo.
compare_pair() {
    # shellcheck disable=SC2016 # for the inner shell
    run unshare -rn bash -c 'ip link set lo up
        "$@" >/dev/null & server=$!
        while kill -0 $server && [[ -z $(ss -Hltn "sport = :13337") ]]; do sleep 0.02; done
        "$@" 127.0.0.1; status=$?
        wait $server; exit $status' - "${REFERENCE[@]}" "$@" "${SHORT[@]}" -b "$BATCH" -f -v
    ((status == 0 || status == 255)) && ours_covers "$output" --local "$@"
}

every_transport() {
    local transport device compared=
    use_reference "$1"
    write_uct_cases
    while read -r transport device; do
        compare_loopback -x "$transport" -d "$device" </dev/null
        compared+=" $transport"
    done < <(perftest list | awk '/^  ((self|posix|sysv|cma) +memory0?|tcp +lo)$/')
    contains "$compared" posix
    contains "$compared" tcp
    write_ucp_cases contig iov,iov
    # Before 1.16 UCX cannot put or get a list, and ucx_perftest moves other bytes in its place.
    [[ $(perftest --version) != *"UCX 1.1"[345].* ]] || sed -i -E '/^ucp_(put_bw|get):iov/d' "$BATCH"
    compare_loopback
}

two_processes() {
    use_reference "$1"
    unshare -rn true || lane_is_missing "network namespaces are not available"
    write_uct_cases
    compare_pair -x posix -d memory
    write_ucp_cases contig
    UCX_TLS=tcp compare_pair
}

@test "the system's UCX: every transport, test and layout that works in ucx_perftest works" {
    every_transport host
}

@test "UCX 1.22: every transport, test and layout that works in ucx_perftest works" {
    every_transport ucx-1.22
}

@test "the system's UCX: so does every test between two processes" {
    two_processes host
}

@test "UCX 1.22: so does every test between two processes" {
    two_processes ucx-1.22
}

# Keeps the text, and of a row only its label, the column that each figure ends in, and its decimals.
shape() {
    awk '/^[|+]/ || /percentile_lat/ { print; next }
        /,/ { gsub(/[0-9]+/, "9"); print; next }
        {
            for (end = 0; match(substr($0, end + 1), /[^ ]+/); end += RSTART + RLENGTH - 1) {
                word = substr($0, end + RSTART, RLENGTH)
                if (word ~ /^[0-9.]+$/) { sub(/^[0-9]+/, "", word); gsub(/[0-9]/, "9", word) }
                printf "%s@%d ", word, end + RSTART + RLENGTH
            }
            print ""
        }'
}

# Enough iterations for ucx_perftest's clock, which otherwise gives it "inf".
reads_alike() {
    local theirs
    # UCX's memory hooks have no bearing on the format, and take 0.4 s to set up.
    local -x UCX_MEM_EVENTS=n
    theirs=$("${REFERENCE[@]}" -l -n 1000 -w 1 "$@" | shape)
    exits 0 -l -n 1000 -w 1 "$@"
    same "$(shape <<<"$output")" "$theirs"
}

@test "every UCP test has 1.22's banner and table" {
    use_reference ucx-1.22
    for test in "${UCP_TESTS[@]}"; do
        reads_alike -t "$test"
    done
}

@test "every UCT test has 1.22's banner and table" {
    use_reference ucx-1.22
    for test in "${UCT_TESTS[@]}"; do
        reads_alike -t "$test" -x posix -d memory -D bcopy
    done
}

@test "layouts, pieces, percentiles and batches are printed as 1.22 prints them" {
    use_reference ucx-1.22
    batch "one -t tag_bw" "two -t tag_lat -s 1024"
    reads_alike -t am_bw -x posix -d memory -D shortiov -s 16,48
    reads_alike -t tag_bw -D iov -s 16,48 -O 4 -R 99.9 -f
    reads_alike -b "$BATCH"
    reads_alike -b "$BATCH" -f
    reads_alike -b "$BATCH" -f -v
}
