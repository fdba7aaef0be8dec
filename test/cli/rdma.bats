#!/usr/bin/env bats
# The benchmark on real verbs: Soft-RoCE in the guest.
# shellcheck disable=SC2154 # run and wait_server set them

load rdma

@test "ROCm memory goes from rxe1 to rxe0 over rc_verbs, and the NICs count its packets" {
    require_lane rocm
    export UCX_TLS=rc,rocm_copy
    before=$(received_packets rxe0)
    start_rdma_server -t tag_bw -m rocm
    run -0 rdma_client -t tag_bw -m rocm -s 1M -n 4 -w 1 --json out.jsonl
    (($(received_packets rxe0) - before >= 4 * 256))
    wait_server
    ((server_status == 0))
}
