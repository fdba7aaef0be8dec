#!/usr/bin/env bats
# A short plan on each UCX between the oldest and the newest, which the other files cover.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load cases

# ucp_cases TEST...: adds each to $BATCH, at an eager and at a rendezvous size.
ucp_cases() {
    local test
    for test; do
        echo "$test-small -t $test -s 8"
        echo "$test-large -t $test -s 256k"
    done >>"$BATCH"
}

# ran_on VERSION COUNT: that many cases ran on that UCX, and the payload of each arrived.
ran_on() {
    all_verified "$2" && every_record ".client.ucx_version | startswith(\"$1.\")"
}

# host_plan VERSION
host_plan() {
    local test
    require_lane "ucx-$1"
    ucp_cases "${UCP_TESTS[@]:0:11}"
    {
        for test in "${UCP_TESTS[@]:11}"; do
            echo "$test -t $test"
        done
        for test in "${UCT_TESTS[@]}"; do
            echo "$test -t $test -x posix -d memory"
        done | sed '/^get/s/$/ -D bcopy/'
        echo 'tcp-am -t am_bw -x tcp -d lo -D bcopy -s 4k'
        echo 'tcp-put -t put_bw -x tcp -d lo -D zcopy -s 64k'
    } >>"$BATCH"
    measure --local -b "$BATCH" -n 5 --strict
    ran_on "$1" 39
}

# cuda_plan VERSION UCP-TEST...
cuda_plan() {
    require_lane "cuda-$1"
    ucp_cases "${@:2}"
    echo 'ipc -t put_bw -x cuda_ipc -d cuda -D zcopy -s 256k' >>"$BATCH"
    measure --local -b "$BATCH" -m cuda -n 5 --strict
    ran_on "$1" $((2 * ($# - 1) + 1))
    every_record '[.client.gpu, .server.gpu] == [0, 1]'
}

@test "UCX 1.15: every test delivers its payload in host memory" {
    host_plan 1.15
}

@test "UCX 1.16: every test delivers its payload in host memory" {
    host_plan 1.16
}

@test "UCX 1.17: every test delivers its payload in host memory" {
    host_plan 1.17
}

@test "UCX 1.15: messages and cuda_ipc deliver their payload in CUDA memory" {
    cuda_plan 1.15 "${UCP_TESTS[@]:0:8}"
    # Its puts and gets over shared memory copy with the CPU, which would fault on device memory.
    exits 3 --local -t ucp_put_bw -m cuda
    says 'need GPUDirect RDMA'
}

@test "UCX 1.16: messages, puts, gets and cuda_ipc deliver their payload in CUDA memory" {
    cuda_plan 1.16 "${UCP_TESTS[@]:0:11}"
    same "$(field 'select(.name == "tag_bw-large") | .path.transports[]')" cuda_ipc/cuda
}

@test "UCX 1.17: messages, puts, gets and cuda_ipc deliver their payload in CUDA memory" {
    cuda_plan 1.17 "${UCP_TESTS[@]:0:11}"
    same "$(field 'select(.name == "tag_bw-large") | .path.transports[]')" cuda_ipc/cuda
}
