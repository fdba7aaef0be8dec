#!/usr/bin/env bats
# perftest accept --from, on made-up records of NVLink racks. Each has three hosts of two GPUs.
# shellcheck disable=SC2154 # bats and the helpers set output and stderr

load helpers
load cases
load cluster
load made-up

RACKS='rank(true; .gpu_domain = "r\(.rank / 6 | floor)")'
IN_RACK='(leaves(3) | .[0] == .[1])'
IN_SECOND='(leaves(3) == [1, 1])'

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# detoured CONDITION: the links between hosts that meet it take the network, and not the NVLinks.
detoured() {
    echo "$RACKS | link($IN_RACK and (within_host or ($1 | not));
        .transports = \"cuda_ipc\" | route(\"nvlink\"; 18; 900; 746))"
}

@test "two racks pass, unless a host leaves its rack's links unused" {
    make_up a 6 2 0 "$(detoured false)"
    judged 0 "" "" --from a
    judged 0 "" "" --from a --min-bw-inter 370Gb/s
    make_up a 6 2 0 "$(detoured 'touches("n4")')"
    judged 1 "host n4" n4 --from a
}

@test "racks that all leave their links unused are one finding, and drain no host" {
    make_up a 12 2 0 "$(detoured true)"
    judged 1 cluster "" --from a
    same "$(field '.findings | length')" 1
}

@test "a rack whose links are all unused, slow or down is named, and drains no host" {
    local fault
    for fault in "$(detoured "$IN_SECOND")" "$(detoured false) | slow($IN_SECOND; 0.5)" \
        "$(detoured false) | slow($IN_SECOND and between_hosts; 0.5)" \
        "$(detoured false) | rank(.gpu_domain == \"r1\"; .gpu_links_up = 16 | .gpu_links_down = 2)"; do
        make_up a 9 2 0 "$fault"
        judged 1 "rack r1" "" --from a
        same "$(field '.findings[] | .part, .hosts')" "rack n[3-5]"
        fits_schema
    done
}

@test "a dead host does not get its rack blamed, though no other link of that was measured" {
    make_up a 5 2 0 "$(detoured false) | cut(touches(\"n4\"))"
    judged 1 "host n4" n4 --from a
    make_up a 9 2 0 "$(detoured false) | cut(touches(\"n4\")) | link(joins(\"n3\"; \"n5\"); empty)"
    judged 1 "host n4" n4 --from a
}

@test "a retest of one rack does not clear another" {
    make_up a 6 2 0 "$(detoured true)"
    make_up b 3 2 0 "$(detoured false)"
    judged 5 "" "" --from a --from b
    make_up b 6 2 0 "$(detoured false)"
    judged 0 "" "" --from a --from b
}

@test "a host whose NVLinks were down passes once it has used them, even in a lone rack" {
    local down='rank(.host == "n1"; .gpu_links_up = 0 | .gpu_links_down = 18)' hosts
    for hosts in 3 6; do
        make_up a "$hosts" 2 0 "$(detoured 'touches("n1")') | $down"
        judged 1 "host n1" n1 --from a
        make_up b 3 2 0 "$(detoured false)"
        judged 0 "" "" --from a --from b
    done
}

@test "a host that has not joined its rack is named, and a split rack is undecided" {
    local hosts
    for hosts in 3 6; do
        make_up a "$hosts" 2 0 "$(detoured 'touches("n1")') | rank(.host == \"n1\"; del(.gpu_domain))"
        judged 1 "host n1" n1 --from a
        make_up a "$hosts" 2 0 "$(detoured 'touches("n1")') | rank(true; .gpu_domain += \".0\") |
            rank(.host == \"n1\"; .gpu_domain = \"r0.7\")"
        judged 5 "" "" --from a
        contains "$output" "r0.7 on n1" "split into partitions"
    done
}

@test "a lone rack does not pass on ports that carried nothing, or only its old detours" {
    make_up a 3 2 0 "compute_ports | $(detoured true)"
    make_up b 3 2 0 "compute_ports | $(detoured false)"
    make_up c 3 2 0 "$(detoured false) | loopbacks"
    judged 0 "" "" --from a --from c
    judged 5 "" "" --from b
    judged 5 "" "" --from a --from b
    contains "$output" "no compute port of n0"
}

@test "a rack is not named for faults that its switches cannot cause" {
    local fault
    for fault in '.pcie = "Gen5 x8" | .pcie_degraded = true' \
        '.counters = {"0000:10:00.0/aer_dev_correctable": 5000}'; do
        make_up a 9 2 0 "$(detoured false) | rank(.rank | IN(6, 8, 10); $fault)"
        exits 1 accept --from a --json "$RECORDS"
        same "$(field '.findings[].part, .drain[]')" "rank rank rank n3 n4 n5"
    done
}

@test "a rack that no host has joined drains none of them" {
    make_up a 9 2 0 "$(detoured "$IN_SECOND") | rank(.gpu_domain == \"r1\"; del(.gpu_domain))"
    judged 1 "rack unknown" "" --from a
    same "$(field '.findings[].hosts')" "n[3-5]"
}

@test "a host that has joined its rack passes a retest with a part of that rack" {
    make_up a 6 2 0 "$(detoured 'touches("n1")') | rank(.host == \"n1\"; del(.gpu_domain))"
    make_up b 2 2 0 "$(detoured false)"
    judged 0 "" "" --from a --from b
}

@test "a new host that has run only within its rack leaves the result undecided" {
    make_up a 6 2 0 "compute_ports | $(detoured false) | slow(.link == \"network\" and touches(\"n1\"); 0.3)"
    make_up b 3 2 0 "$(detoured false) | loopbacks | rename(sub(\"n1\"; \"n9\"))"
    judged 5 "" "" --from a --from b --hosts 'n[0,2-5,9]'
    contains "$output" "no compute port of n9"
}

@test "unknown switches above a rack explain its network links, so its hosts are not drained" {
    local ends
    for ends in 'touches("n\(3, 4, 5)")' 'touches("n\(3, 4, 5)"; 0)'; do
        make_up a 12 2 0 "$(detoured false) | slow(.link == \"network\" and ([$ends] | any); 0.5)"
        judged 1 "rack r1" "" --from a
    done
}

@test "slow hosts in half of a rack are named, and nothing wider" {
    local IN_RACK='(leaves(6) | .[0] == .[1])' RACKS='rank(true; .gpu_domain = "r\(.rank / 12 | floor)")'
    make_up a 12 2 0 "$(detoured false) | slow($IN_RACK and ([touches(\"n\\(6, 7, 9)\")] | any); 0.5)"
    judged 1 "host n6 host n7 host n9" "n6 n7 n9" --from a
}

@test "hosts that share a fault are not drained because others were lost or have been retested" {
    local down='.gpu_links_up = 16 | .gpu_links_down = 2'
    make_up a 9 2 0 "$(detoured false) | rank(.gpu_domain == \"r0\"; $down)"
    make_up b 2 2 0 "$(detoured false)"
    judged 1 "host n2" "" --from a --from b
    make_up b 3 2 0 "$(detoured false) | rank(.host == \"n2\"; $down)"
    judged 1 "host n2" n2 --from a --from b
    make_up a 8 2 0 "rank(true; $down)"
    make_up b 6 2 0
    judged 1 "host n6 host n7" "" --from a --from b
    make_up a 4 2 0 "rank(.host != \"n3\"; $down) | cut(touches(\"n3\")) |
        rank(.host == \"n3\"; .status = \"failed\" | .reason = \"no GPU\")"
    judged 1 "cluster host n3" n3 --from a
}
