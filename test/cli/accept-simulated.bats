#!/usr/bin/env bats
# The campaign and the judge on seeded worlds. docs/testing.md describes them.

load helpers

fabrics() {
    timeout 100 "$PERFTEST_BUILD/perftest/fabrics" "$@"
}

@test "no faulty world passes, no healthy host is drained, and faults are named" {
    local healthy failed yardstick undecided faulty passed faults named drained
    run -0 fabrics --seed 5 60 48
    ((${#lines[@]} == 3))
    for line in "${lines[@]:1}"; do
        read -r _ healthy failed yardstick undecided faulty passed faults named _ drained _ <<<"$line"
        echo "$line"
        ((healthy > 10 && faulty > 30))
        ((passed == 0 && drained == 0))
        ((100 * failed <= healthy && 100 * undecided <= 5 * yardstick && 100 * named >= 95 * faults))
    done
}

# passes_as_healthy WORLD: a world of series 1000, which is healthy or has been repaired.
passes_as_healthy() {
    [[ $(fabrics --seed 1000 --first "$1" 1 128 | awk 'NR > 1 { print $2, $3, $5 }' | sort -u) == "1 0 0" ]]
}

@test "a small leaf is not blamed for collisions on the uplinks of its partners" {
    passes_as_healthy 537
    passes_as_healthy 1631
}

@test "a loss that by chance spared the first samples alone is cleared by a retest without load" {
    passes_as_healthy 1582
}

# is_not_failed WORLD: the same, but it may be undecided.
is_not_failed() {
    [[ $(fabrics --seed 1000 --first "$1" 1 128 | awk 'NR > 1 { print $2, $3 }' | sort -u) == "1 0" ]]
}

@test "collisions on switches that are not known are not put down to a host" {
    is_not_failed 486
}

@test "a repair does not turn samples that were never confirmed into findings" {
    is_not_failed 641
    is_not_failed 1556
}

# scores SEED WORLD: the counts of false passes, faults named, stray findings and wrong drains.
scores() {
    fabrics --seed "$1" --first "$2" 1 128 | awk 'NR > 1 { print $7, $9, $10, $11 }' | sort -u
}

@test "a bad spine under hashed routes is not put down to the links that were hashed onto it" {
    [[ $(scores 6000 112) == "0 3 0 0" && $(scores 6000 617) == "0 3 0 0" ]]
}

@test "a bad cable is found on a leaf that has more uplinks than NICs" {
    [[ $(scores 10000 1000) == "0 1 0 0" ]]
}

@test "a static route over a bad spine drains no host, even one whose neighbour is dead" {
    [[ $(scores 7000 589 | cut -d ' ' -f 1,4 | sort -u) == "0 0" ]]
}

@test "a retest clears a repaired NIC that shares a slot which the ranks cannot see" {
    [[ $(scores 12000 1020) == "0 0 0 0" ]]
}

@test "a host that still collapses fails its retest, though that has no host like it" {
    [[ $(scores 9000 1626) == "0 1 0 0" && $(scores 13000 1093) == "0 1 0 0" ]]
}

@test "a world does not depend on those that are run with it" {
    local together apart
    together=$(fabrics --kinds 20 32 | awk 'NF == 5 { sum += NR * $3 + $4 } END { print sum }')
    apart=$({ fabrics --kinds 12 32 && fabrics --kinds --first 12 8 32; } |
        awk '/^rounds healthy/ { top = NR - 1 } NF == 5 { sum += (NR - top) * $3 + $4 } END { print sum }')
    ((together > 0 && together == apart))
}

@test "a bad command line gets the usage" {
    run -2 fabrics 10 513
    [[ $output == usage:* ]]
    run -2 fabrics --seed x 10 8
    [[ $output == usage:* ]]
}
