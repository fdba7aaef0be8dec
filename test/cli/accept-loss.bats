#!/usr/bin/env bats
# How perftest accept judges retransmissions, on made-up records.
# shellcheck disable=SC2154,SC2016 # bats and the helpers set output and stderr; the filters are jq's

load helpers
load cases
load cluster
load made-up

LOSES='.counters = {"tcp/RetransSegs": 30}'

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "a few retransmissions are no finding, and a host that dips is named and not drained" {
    local dipped='[.from, .to] | IN([0, 2], [3, 2], [2, 1])'
    local few='.counters = {"tcp/RetransSegs": 3}'
    make_up a 4 1 0 "link($dipped; $few)"
    judged 0 "" "" --from a
    make_up a 4 1 0 "again($dipped; \"retest\"; 1; .) | link(.kind == \"link\" and ($dipped); $few | slow(true; 0.2))"
    judged 1 "host n2" "" --from a
    contains "$output" "3 retransmissions"
}

@test "loss on 40% of one host's links does not pass" {
    local fault='link(touches("n3") and (.from + 2 * .to + (.take // 0)) % 5 < 2; '"$LOSES)"
    make_up a 8 1 0 "$fault"
    judged 5 "" "" --from a
    make_up a 8 1 0 "again(true; \"retest\"; 3; .) | $fault"
    judged 1 "host n3" n3 --from a
}

@test "a link that is slow now and then belongs to the host that loses packets" {
    make_up a 6 1 0 "again(true; \"retest\"; 3; .) | link(touches(\"n3\"); $LOSES) |
        again(.from == 3 and .to == 4; \"retest\"; 20; .take += 3 | slow(.take % 2 == 0; 0.4))"
    judged 1 "host n3" n3 --from a
}

@test "a slow rail's retransmissions are not put down to one of its NICs" {
    make_up a 4 2 0 "select(.from_place == .to_place and (.kind == \"rank\" or between_hosts)) |
        slow(.from_place == 1; 0.5) | link(touches(\"n2\"; 1); $LOSES)"
    judged 1 "rail 1 (mlx5_1:1)" "" --from a
}

@test "a slow uplink is not put down to the one host that happened to retransmit" {
    local crosses='leaves(2) | .[0] != .[1]'
    make_up a 6 1 2 "slow(among_first(2) and ($crosses); 0.3) |
        link(touches(\"n0\") and ($crosses); .counters = {\"tcp/RetransSegs\": 2})"
    judged 1 "switch leaf0" "" --from a
}

@test "hosts that lose packets to all but each other are not drained, and do not pass" {
    make_up a 32 1 0 "link([.from, .to | . < 4] | .[0] != .[1]; $LOSES)"
    judged 5 "" "" --from a
    contains "$output" "above n[0-3]" "loses packets" --topology
    make_up a 32 1 0 "link(among_first(4); $LOSES)"
    judged 1 "host n0 host n1 host n2 host n3" "n0 n1 n2 n3" --from a
    make_up a 32 1 0 "link(touches(\"n9\") or ([.from, .to | . < 4] | .[0] != .[1]); $LOSES)"
    judged 1 "host n9" n9 --from a
}

@test "lossy hosts do not pass by being many, and loss that all share is no finding" {
    local seed
    make_up a 8 1 0 "link(among_first(3); $LOSES)"
    judged 5 "" "" --from a
    contains "$output" "stands out" "30 retransmissions"
    make_up a 16 1 0 "link(among_first(9); $LOSES)"
    run perftest accept --from a
    ((status == 1 || status == 5))
    make_up a 8 2 0 "link(between_hosts and any(.from, .to; IN(0, 3, 4, 7, 8)); $LOSES)"
    exits 1 accept --from a --drain drain
    same "$(xargs <drain)" "n0 n1 n2 n3 n4"
    make_up a 8 1 0 "link(true; $LOSES)"
    judged 0 "" "" --from a
    for seed in {1..8}; do
        make_up a 8 1 0 "link(noise(.from; .to; $seed) > 1.004; $LOSES)"
        judged 0 "" "" --from a
        same "$(field '.remarks | length')" 2
        contains "$output" "no part stands out" "too few samples to show a fault that comes and goes"
    done
}

@test "lossy hosts do not pass as their switch or rail, and loss on uplinks is no finding" {
    make_up a 16 1 4 "link(among_first(2); $LOSES)"
    judged 1 "host n0 host n1" "n0 n1" --from a
    make_up a 4 4 1 "link(between_hosts and touches(\"n1\"; 2); $LOSES)"
    judged 1 "NIC mlx5_2:1 of n1" n1 --from a
    make_up a 8 2 0 "link(between_hosts and any(.from, .to; IN(0, 2, 4, 6)); $LOSES)"
    run perftest accept --from a
    ((status == 1 || status == 5))
    make_up a 16 1 4 "link(among_first(4); $LOSES)"
    judged 5 "" "" --from a
    contains "$output" "switch leaf0 or its hosts lose packets"
    local all
    for all in 'leaves(4) | .[0] != .[1]' 'among_first(8) and (leaves(4) | .[0] != .[1])'; do
        make_up a 16 1 4 "link($all; $LOSES)"
        judged 0 "" "" --from a
    done
}

@test "a host that still loses packets is not repaired" {
    make_up a 8 1 0 "link(.from == 1; $LOSES)"
    make_up b 3 1 0 "link(.from == 1; $LOSES)"
    judged 1 "host n1" n1 --from a --from b
    make_up b 3 1 0 "link([.from, .to] == [1, 0]; $LOSES)"
    judged 1 "host n1" n1 --from a --from b
    make_up b 3 1 0
    judged 0 "" "" --from a --from b
    make_up a 8 1 0 "link(true; $LOSES) | slow(touches(\"n1\"); 0.3)"
    make_up b 3 1 0 "link(true; $LOSES)"
    judged 0 "" "" --from a --from b
}

@test "one stray lossy link in a retest neither clears a lossy host nor holds back a slow one" {
    make_up a 8 1 0 "link(.from == 1; $LOSES)"
    make_up b 3 1 0 "link(.from == 1 or [.from, .to] == [0, 2]; $LOSES)"
    judged 1 "host n1" n1 --from a --from b
    make_up a 8 1 0 'slow(touches("n1"); 0.3)'
    make_up b 3 1 0 "link([.from, .to] == [1, 0]; $LOSES)"
    judged 0 "" "" --from a --from b
}
