#!/usr/bin/env bats
# The reported path, held against the packet counters of the guest's NICs.
# shellcheck disable=SC2030,SC2031,SC2154 # each test has its own environment; bats sets stderr

load rdma
load cases

setup() {
    require_guest
    use_short_queues
}

# locally STATUS ARG...: each case moves at least 2 MiB between two processes.
locally() {
    mark_counters
    exits "$1" --local -s 1M -n 2 -w 0 --json "$RECORDS" "${PATIENCE[@]}" "${@:2}"
}

# carried NIC...: those NICs carried payload, and no other did. An idle one sends a few dozen packets
# to set up its endpoints.
carried() {
    local nic
    for nic in rxe0 rxe1; do
        if [[ " $* " == *" $nic "* ]]; then
            since_mark sent_packets "$nic" -ge $((PACKETS_PER_MIB / 2)) || return
        else
            since_mark sent_packets "$nic" -lt $((PACKETS_PER_MIB / 2)) || return
        fi
    done
}

@test "a lane that carried nothing is not named" {
    locally 0 -t tag_bw --require-transport cma
    every_record '.path.transports == ["cma/memory"] and .path.staged == false'
    carried
}

@test "a put with error handling names rc_verbs, and UCX_TLS's aliases stand for it" {
    batch 'rc --require-transport rc' 'ib --require-transport ib --require-direct' \
        'ud --require-transport ud' 'sm --require-transport sm'
    locally 1 -b "$BATCH" -t ucp_put_bw -e
    same "$(field '.status + ":" + (.path.transports | join(","))')" \
        "$(echo {ok,ok,failed,failed}:rc_verbs/rxe0:1)"
    carried rxe0
    exits 2 --local -t tag_bw --require-transport roce
    says "'roce'"
}

@test "two rails share large messages, and both are named" {
    UCX_TLS=rc UCX_NET_DEVICES=rxe0:1,rxe1:1 locally 0 -t tag_bw
    every_record '.verified and (.path.transports | sort) == ["rc_verbs/rxe0:1", "rc_verbs/rxe1:1"]'
    carried rxe0 rxe1
}

@test "UCX 1.22: a second NIC that is open but idle is not named" {
    require_lane ucx-1.22
    UCX_TLS=rc UCX_NET_DEVICES=rxe0:1,rxe1:1 UCX_MAX_RNDV_RAILS=1 locally 0 -t tag_bw
    path=$(field '.path.transports[]')
    [[ $path =~ ^rc_verbs/(rxe[01]):1$ ]]
    carried "${BASH_REMATCH[1]}"
}

@test "a health check loops GPU memory through each compute port, and finds that it is staged" {
    require_lane rocm
    mark_counters
    FAKEGPU_COUNT=1 exits 1 accept --local --scope inter -m rocm --duration 10ms "${ANY_SPEED[@]}" \
        --json "$RECORDS" "${PATIENCE[@]}"
    same "$(field 'select(.test == "loopback") | [.transports, .devices, .staged]')" '["rc_verbs","rxe0:1",true]'
    contains "$output" "NIC rxe0:1 of" "GPUDirect RDMA does not work"
    carried rxe0
}

@test "accept records each link's path, and holds it against what is required" {
    require_lane rocm
    mark_counters
    local accept=(accept --rendezvous 127.0.0.1 --scope inter -m rocm -s 256k --duration 10ms --soak 0
        "${ANY_SPEED[@]}" --nic rxe0:1 --json "$RECORDS" "${PATIENCE[@]}" --connect-timeout 300)
    export UCX_TLS=rc,rocm_copy WORLD_SIZE=2 PERFTEST_TOKEN=job
    RANK=1 PERFTEST_NODE_NAME=n1 spawn "$TOP/test/lane" rocm "$PERFTEST" "${accept[@]}"
    RANK=0 PERFTEST_NODE_NAME=n0 exits 1 "${accept[@]}"
    contains "$output" "GPUDirect RDMA does not work"
    same "$(field 'select(.kind == "link") | [.verified, .transports, .devices, .staged, .protocol != ""]')" \
        '[true,"rc_verbs","rxe0:1",true,true] [true,"rc_verbs","rxe0:1",true,true]'
    carried rxe0
    exits 1 accept --from "$RECORDS" --min-bw 1B/s --require-transport ud
    contains "$output" "had to go over ud"
}

@test "with no device named, a run on one machine still has its RDMA ports" {
    UCX_TLS=ud_verbs run -0 timeout "$PERFTEST_TIMEOUT" env -u UCX_NET_DEVICES "$PERFTEST" \
        -l -t tag_lat -n 2 -w 0 "${PATIENCE[@]}"
    contains "$output" ud_verbs/rxe
}
