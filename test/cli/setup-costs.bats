#!/usr/bin/env bats
# What setting up costs: the times in every record, and the tests that measure it.

load helpers
load cases

@test "each side's set-up times are recorded, and are 0 for what a case kept" {
    measure --local -t ucp_put_bw --alloc module --sizes 64K,8 -n 10
    jq -es '(.[0] | [.client, .server] | all(.setup_us | length == 5 and all(. > 0))) and
        (.[1] | [.client, .server] | all(.setup_us | .context + .allocation + .registration == 0))' \
        "$RECORDS"
}
