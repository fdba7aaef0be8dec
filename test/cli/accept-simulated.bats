#!/usr/bin/env bats
# The campaign and the judge on seeded fabrics. docs/performance.md has the figures for 1,000.

load helpers

@test "no faulty fabric passes, no healthy one fails, and faults are named" {
    local rounds healthy failed faulty passed faults named drained
    run -0 timeout 100 "$PERFTEST_BUILD/perftest/fabrics" 100 96
    ((${#lines[@]} == 3))
    for line in "${lines[@]:1}"; do
        read -r rounds healthy failed faulty passed faults named drained <<<"$line"
        echo "from $rounds rounds: $line"
        ((healthy > 10 && failed == 0 && faulty > 50 && passed == 0))
        ((100 * named >= 95 * faults && drained == 0))
    done
}
