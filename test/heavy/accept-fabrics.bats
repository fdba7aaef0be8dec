#!/usr/bin/env bats
# perftest accept on small fabrics of network namespaces: leaves, rails, loss, time and cancelling.
# `contrib/bench cluster` has the same faults at full size, and at the default tolerance.
# shellcheck disable=SC2154,SC2030,SC2031 # bats and the helpers set output, stderr and ranks
# bats file_tags=timed

load ../cli/helpers
load ../cli/cases
load ../cli/cluster

PROBE=(-m host -s 4k --duration 50ms "${ANY_SPEED[@]}" --soak 0 --drain "$BATS_TEST_TMPDIR/drain")
ON_RAILS=(--nic 'rail1,rail2' --scope rail --tolerance 60%)

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# ends STATUS: all ranks.
ends() {
    ranks_exit "$1" "${!ranks[@]}"
}

# found FINDINGS DRAIN: the verdict has exactly those, and --drain exactly those hosts.
found() {
    same "$(field '.findings[]? | "\(.name): \(.when)"')" "$1"
    same "$(<drain)" "$2"
}

await_first_link() {
    wait_until 60 grep -qs '"kind":"link"' "$RECORDS"
}

@test "a thin uplink is one finding against the stated ratio, and drains no host" {
    make_cluster 6
    make_leaves 100 "$WIRE_MBIT"
    start_on_hosts "${PROBE[@]}" --topology "$TOPOLOGY" --oversubscription 1 --rounds 4 \
        --tolerance 40% --duration 200ms
    ends 1
    found "switch leaf0 or leaf1: under_load" ""
    same "$(field '.uplinks[]? | .flows == 3 and .ratio > 2 and .ratio < 5')" "true true"
    fits_schema
    exits 0 accept --from "$RECORDS" "${ANY_SPEED[@]}" --tolerance 60% --oversubscription 3:1
}

@test "a rank's switch comes from --switch, or else from Slurm" {
    make_cluster 4
    local rank
    for rank in 0 1; do
        SLURM_TOPOLOGY_ADDR=top.east.n$rank start_on_host "$rank" "${PROBE[@]}" --rounds 1
    done
    for rank in 2 3; do
        SLURM_TOPOLOGY_ADDR=top.east.n$rank start_on_host "$rank" "${PROBE[@]}" --switch west
    done
    ends 0
    same "$(field '.uplinks[]? | .switch, .hosts, .flows')" "east n[0-1] 2 west n[2-3] 2"
}

@test "rails that are not joined are one finding, which suggests --scope" {
    make_cluster 3
    make_rails
    start_on_hosts "${PROBE[@]}" --nic rail1,rail2 --scope inter --timeout 2
    ends 1
    found "cluster: always" ""
    contains "$output" "--scope intra,rail"
}

@test "on rails, a slow NIC is named, and so is a slow rail" {
    make_cluster 4
    make_rails
    slow_host 2 $((WIRE_MBIT / 8)) 2
    start_on_hosts "${PROBE[@]}" "${ON_RAILS[@]}"
    ends 1
    found "NIC rail2 of n2: always" n2
    same "$(count_of '.kind == "link" and .from % 2 == .to % 2 and
        .devices == "rail\(.from % 2 + 1)" and .to_devices == .devices')" 24

    local host
    for host in 0 1 3; do
        slow_host "$host" $((WIRE_MBIT / 8)) 2
    done
    start_on_hosts "${PROBE[@]}" "${ON_RAILS[@]}"
    ends 1
    found "rail 1 (rail2): always" ""
}

@test "hosts that all miss the limit are one finding about the cluster" {
    make_cluster 4
    start_on_hosts "${PROBE[@]}" --min-bw 100Mb/s --incast 3
    ends 1
    found "cluster: always" ""
    contains "$output" "against the limit of 100 Mb/s"
}

@test "an incast shares its target's port" {
    make_cluster 4
    local host
    for host in 0 1 2 3; do
        slow_host "$host" "$WIRE_MBIT"
    done
    start_on_hosts "${PROBE[@]}" --rounds 1 --incast 3 --duration 100ms
    ends 0
    same "$(field ".incasts[]? | .senders == 3 and .bytes_per_second < 1.5 * $WIRE_MBIT * 1e6 / 8 and
        .least_bytes_per_second > 0")" "true true true true"
}

@test "a port that goes down during a soak is its host's fault, as intermittent" {
    make_cluster 4
    start_on_hosts "${PROBE[@]}" --soak 6s
    await_first_link
    on "$HOSTS" sh -ec 'ip link set port2 down; sleep 1.5; ip link set port2 up'
    ends 1
    found "host n2: intermittent" n2
    contains "$output" "carrier_changes rose by 2"
    fits_schema
}

@test "a cable that loses packets is named, with the retransmissions" {
    make_cluster 4
    lose_packets 2 5
    start_on_hosts "${PROBE[@]}" -s 32k -n 30 -w 0
    ends 1
    same "$(field '.findings[]? | .name')" "host n2"
    contains "$output" "retransmissions (tcp/RetransSegs)"
}

@test "a port that drops large frames is named for that" {
    make_cluster 4
    narrow_port 2
    start_on_hosts "${PROBE[@]}" --timeout 1.5
    ends 1
    found "host n2: always" n2
    contains "$output" "small messages pass, and large ones stall"
}

@test "--deadline is kept when the network vanishes, and nothing passes or is drained" {
    make_cluster 4
    local started=$SECONDS
    start_on_hosts "${PROBE[@]}" --deadline 5s --duration 500ms
    await_first_link
    on "$HOSTS" ip link set bridge0 down
    ranks_exit 1 0
    ((SECONDS - started <= 8))
    found "" ""
    contains "$output" FAIL "planned links were not measured" "the deadline has come"
    ranks_exit 4 1 2 3
    says "rank 0 has been silent"
}

@test "a job that is cancelled blames nobody, though rank 0 hears of it last" {
    make_cluster 4
    echo n1 >drain
    start_on_hosts "${PROBE[@]}" --soak 60s
    await_first_link
    kill -TERM "${ranks[@]:1}"
    sleep 0.05
    kill -TERM "${ranks[0]}"
    ends 143
    found "" ""
    same "$(field 'select(.kind == "verdict") | .interrupted, .passed')" "true false"
    exits 1 accept --from "$RECORDS" --json again --drain drain
    RECORDS=again found "" ""
}

@test "-6 holds for every control connection" {
    make_cluster 2
    printf '%s leader\n' 192.0.2.60 2001:db8::1 >hosts
    local host
    for host in 0 1; do
        on "$host" sh -ec "ip address add 2001:db8::$((host + 1))/64 dev wire nodad
            mount --bind '$PWD/hosts' /etc/hosts" || lane_is_missing "IPv6 is not available"
    done
    start_on_hosts "${PROBE[@]}" --timeout 3 --rendezvous leader -6
    ends 0
}

@test "when rank 0's own host is cut off, the others are not drained" {
    make_cluster 4
    start_on_hosts "${PROBE[@]}" --timeout 2 --soak 30s
    await_first_link
    on "$HOSTS" ip link set port0 nomaster
    ranks_exit 1 0
    found "cluster: always" ""
    contains "$output" "rank 0 lost contact with n[1-3]"
}
