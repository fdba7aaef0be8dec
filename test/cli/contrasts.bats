#!/usr/bin/env bats
# --explain. Only what follows from paths is asserted: test_causes.c has the rules about figures.
# shellcheck disable=SC2030,SC2031,SC2154 # bats sets `stderr`, and each test its own environment

load helpers
load cases

explanation() {
    field "select(.kind == \"explanation\") | $1"
}

@test "the contrasts that apply are run, and are no results on either side" {
    start_server --json "$BATS_TEST_TMPDIR/served"
    measure 127.0.0.1 -p "$PORT" -t ucp_am_bw -s 64 -O 2 -n 5000 --explain
    wait_server
    same "$server_status" 0
    same "$(field .kind) $(jq -r .kind "$BATS_TEST_TMPDIR/served")" 'result explanation result'
    same "$(explanation '[.ladder[].contrast] | sort')" '["again","own","size","tag","uct","window"]'
    same "$(explanation '[.ladder[].bytes_per_second] | . == (sort | reverse)')" true
    contains "$output" 'ucp_am_bw, from the fastest down:' 'your case' '-t am_bw -x ' "$(explanation .text)"
}

@test "a latency is explained too, beside CSV on stderr, and a missed limit keeps its exit status" {
    exits 1 -l -t tag_lat -n 100 -v --max-lat 1ns --explain --json "$RECORDS"
    same "$(explanation '[.ladder[] | select(.latency_us > 0).contrast] | sort')" '["again","own","uct"]'
    says 'your case'
    [[ $output != *'your case'* ]]
}

@test "pieces and rotating buffers have contrasts of their own, and no other contrast drops them" {
    measure -l -t tag_bw -s 1k:8 -D iov --buffers 4 --explain
    same "$(explanation '[.ladder[].contrast] | sort')" '["again","contiguous","one-buffer","own"]'
}

@test "other tests are run and not explained" {
    measure -l -t ucp_add --explain
    says 'has nothing to say of ucp_add'
    same "$(field .kind)" result
}

@test "ROCm: an emulated put is found" {
    require_lane rocm
    measure --local -t ucp_put_bw -m rocm -s 2M --explain
    same "$(explanation '.cause, any(.ladder[]; .contrast == "copy")')" 'emulated true'
}

@test "CUDA: a get that -e moves off cuda_ipc is found" {
    require_lane cuda-1.17
    # This UCX never destroys the stream that it copies with.
    export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}detect_leaks=0
    UCX_CUDA_IPC_ENABLE_GET_ZCOPY=on measure --local -t ucp_get -m cuda -s 2M -O 16 -e --explain
    same "$(explanation .cause)" error-handling
    contains "$(explanation .text)" 'from zero-copy over cuda_ipc'
}

@test "CUDA: a get that cuda_ipc does not offer is found, with the setting that mends it" {
    require_lane cuda
    measure --local -t ucp_get -m cuda -s 2M -O 16 --explain
    contains "$(explanation '.cause, .text')" 'emulated ' UCX_CUDA_IPC_ENABLE_GET_ZCOPY=on
    UCX_CUDA_IPC_ENABLE_GET_ZCOPY=on measure --local -t ucp_get -m cuda -s 2M --require-direct
}
