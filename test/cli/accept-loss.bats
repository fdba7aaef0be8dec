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

# doubted NAMES HOSTS RANKS-EACH HOSTS-A-LEAF LINKS: loss on those links leaves those hosts undecided.
doubted() {
    make_up a "$2" "$3" "$4" "link($5; $LOSES)"
    judged 5 "" "" --from a
    contains "$output" "the links of $1 lose packets"
}

@test "a host whose links dip once is drained only if it alone retransmits, on nearly all" {
    local dipped='[.from, .to] | IN([0, 2], [3, 2], [2, 1])'
    local dips="(slow($dipped; 0.2), (select($dipped) | .kind = \"retest\"))"
    local few='.counters = {"tcp/RetransSegs": 3}'
    make_up a 4 1 0 "$dips"
    judged 0 "" "" --from a
    contains "$output" "host n2 was slow once only"
    make_up a 4 1 0 "link($dipped; $few)"
    judged 0 "" "" --from a
    make_up a 4 1 0 "link($dipped; $few) | $dips"
    judged 5 "" "" --from a
    contains "$output" "host n2" "3 retransmissions"
    make_up a 4 1 0 "link(touches(\"n2\"); $few) | $dips"
    judged 1 "host n2" n2 --from a
    make_up a 4 1 0 "link(true; $few) | $dips"
    judged 0 "" "" --from a
}

@test "a host whose links retransmit a little is named, whatever their retests show" {
    local few='link(touches("n2"); .counters = {"tcp/RetransSegs": 7})'
    local slowed='[.from, .to] | IN([1, 2], [2, 3], [3, 2], [2, 0])'
    local retests="select($slowed) | .kind = \"retest\""
    make_up a 4 1 0 "$few | (slow($slowed; 0.3), ($retests | slow(.from + .to < 4; 0.3)))"
    judged 1 "host n2" n2 --from a
    make_up a 4 1 0 "$few | (slow(touches(\"n2\"); 0.3),
        (select(touches(\"n2\")) | .kind = \"retest\"))"
    judged 1 "host n2" n2 --from a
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
    doubted 'n[0-2]' 8 1 0 'among_first(3)'
    doubted 'n[0-18]' 32 1 0 'among_first(19)'
    doubted 'n[0-4]' 8 2 0 'between_hosts and any(.from, .to; IN(0, 3, 4, 7, 8))'
    make_up a 8 1 0 "link(true; $LOSES)"
    judged 0 "" "" --from a
    for seed in {1..8}; do
        make_up a 8 1 0 "link(noise(.from; .to; $seed) > 1.004; $LOSES)"
        judged 0 "" "" --from a
        same "$(field '.remarks | length')" 1
        contains "$output" "of 56 links lose packets"
    done
}

@test "lossy hosts do not pass as their switch or rail, whose own loss is a remark" {
    doubted 'n[0-1]' 16 1 4 'among_first(2)'
    doubted 'n[0-3]' 8 2 0 'between_hosts and any(.from, .to; IN(0, 2, 4, 6))'
    local all
    for all in 'among_first(4)' 'leaves(4) | .[0] != .[1]' \
        'among_first(8) and (leaves(4) | .[0] != .[1])'; do
        make_up a 16 1 4 "link($all; $LOSES)"
        judged 0 "" "" --from a
        contains "$output" "packets"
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
