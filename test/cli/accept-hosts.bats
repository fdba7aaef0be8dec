#!/usr/bin/env bats
# perftest accept on six hosts that are network namespaces: each planted fault is named exactly.
# shellcheck disable=SC2154 # the helpers set ranks
# bats file_tags=timed

load helpers
load cases
load cluster

PROBE=(-m host -s 4k --duration 50ms "${ANY_SPEED[@]}" --soak 0)

setup() {
    make_cluster
}

@test "a healthy cluster passes, at the speed of its wires" {
    start_on_hosts "${PROBE[@]}"
    ranks_exit 0 0 1 2 3 4 5
    contains "$output" "PASS: 6 ranks, 30 of 30 links measured"
    blamed [] [] []
    same "$(field 'select(.kind == "rank") | .host')" "n0 n1 n2 n3 n4 n5"
    same "$(count_of ".kind == \"link\" and .verified and .transports == \"tcp\" and
        .latency_us > 0 and .bytes_per_second < $WIRE_MBIT * 1e6 / 8 * 1.2")" 30
}

@test "a slow host is one finding" {
    slow_host 3 $((WIRE_MBIT / 8))
    start_on_hosts "${PROBE[@]}" --rounds 2 --tolerance 60%
    ranks_exit 1 0 1 2 3 4 5
    blamed '["n3"]' [] []
    same "$(field '.findings[]? | .direction')" both
    contains "$output" "host n3: 4 bad links to and from other hosts"
    fits_schema
}

@test "a slow link is named with its direction" {
    slow_link 1 4 $((WIRE_MBIT / 8))
    start_on_hosts "${PROBE[@]}" --tolerance 60%
    ranks_exit 1 0 1 2 3 4 5
    blamed [] [] '[[1,4]]'
    contains "$output" "link n1 -> n4: "
    (($(count_of '.kind == "retest" and .from == 1 and .to == 4 and .status == "ok"') >= 2))
}

@test "a cut link is named, and all others are measured" {
    cut_link 2 5
    start_on_hosts "${PROBE[@]}" --timeout 1.5
    ranks_exit 1 0 1 2 3 4 5
    blamed [] [] '[[2,5],[5,2]]'
    contains "$output" "28 of 30 links measured" "link n2 <-> n5: failed"
}

@test "a killed rank is named, and the others finish" {
    start_on_hosts "${PROBE[@]}"
    wait_until 60 grep -qs '"link"' "$RECORDS"
    kill -KILL "${ranks[4]}"
    ranks_exit 1 0 1 2 3 5
    blamed [] [4] []
    contains "$output" "rank 4 (n4): it was lost during the run"
    same "$(count_of '.kind == "link" and .from != 4 and .to != 4')" 20
    same "$(field 'select(.kind == "verdict") | .unmeasured')" 0
    fits_schema
}
