#!/usr/bin/env bats
# perftest accept on one made-up node: what its GPUs and ports say of themselves.
# shellcheck disable=SC2154 # bats and the helpers set output and ranks

load helpers
load hardware
load cases
load cluster

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    require_lane cuda
    PORT=$(free_port)
    export FAKEGPU_NVLINK=switch
}

# checks STATUS ARG...
checks() {
    exits "$1" accept --local -s 64k --duration 2ms "${ANY_GPU_SPEED[@]}" --json "$RECORDS" \
        --drain drain "${@:2}"
}

# found NAME TEXT: the only finding.
found() {
    same "$(field '.findings[]? | .name')" "$1"
    contains "$(field '.findings[]? | .text')" "$2"
    same "$(<drain)" "$HOSTNAME"
}

@test "with no option, ranks take their GPUs, and messages that fill the links" {
    # The first link's record says what is measured, so the run need not end.
    for rank in 0 1; do
        MASTER_ADDR=127.0.0.1:$PORT start_rank "$rank" 2 "$TOP/test/lane" cuda "$PERFTEST" accept \
            --json "$RECORDS"
    done
    wait_until 100 grep -qs '"kind":"link"' "$RECORDS"
    kill -TERM "${ranks[@]}"
    wait_until 30 has_ended "${ranks[0]}"
    same "$(jq -sc 'map(select(.kind == "link"))[0].spec | .memory, .size' "$RECORDS" | xargs)" \
        "[cuda,cuda] $((64 << 20))"
}

@test "a GPU with links down is a finding" {
    FAKEGPU_LINKS_DOWN=0,3 checks 1
    found "GPU 1 (0000:c1:00.0) of $HOSTNAME" "15 of its 18 NVLinks up"
}

@test "a GPU that stays at Gen1 under load is a finding" {
    pcie_device 0000:c0:00.0 32.0 16
    pcie_device 0000:c1:00.0 2.5 16
    checks 1
    found "GPU 1 (0000:c1:00.0) of $HOSTNAME" "PCIe Gen1 x16"
}

@test "a GPU whose links had to recover is a finding" {
    FAKEGPU_RISING=0,162 checks 1
    found "GPU 1 (0000:c1:00.0) of $HOSTNAME" "link_recoveries rose by"
}

@test "compute ports that carried nothing are named, and a port outside UCX_NET_DEVICES is not" {
    local rank
    for rank in 0 1 2; do
        fast_port "mlx5_$rank" "0000:1$rank:00.0"
    done
    for rank in 0 1; do
        UCX_TLS=tcp UCX_NET_DEVICES=lo,mlx5_0:1,mlx5_1:1 PERFTEST_NODE_NAME=n$rank start_rank "$rank" 2 \
            "$PERFTEST" accept --rendezvous "127.0.0.1:$PORT" -m host --nic ucx -s 4k --duration 2ms \
            "${ANY_SPEED[@]}" --soak 0
    done
    ranks_exit 1 0 1
    contains "$output" "port mlx5_0:1 carried nothing" "port mlx5_1:1 carried nothing" "over tcp, though"
    [[ $output != *mlx5_2* ]]
}

@test "each host of a lone rack loops back through its compute port, since no link takes it" {
    local rank
    fast_port mlx5_0 0000:10:00.0
    for rank in 0 1; do
        FAKEGPU_COUNT=1 FAKEGPU_RACK=1 UCX_TLS=tcp,cuda_copy UCX_NET_DEVICES=lo,mlx5_0:1 \
            PERFTEST_NODE_NAME=n$rank start_rank "$rank" 2 "$TOP/test/lane" cuda "$PERFTEST" accept \
            --rendezvous "127.0.0.1:$PORT" -m cuda --nic ucx -s 4k --duration 2ms \
            "${ANY_GPU_SPEED[@]}" --soak 0 --json "$RECORDS"
    done
    ranks_exit 1 0 1
    same "$(field 'select(.test == "loopback") | .from_host' | tr ' ' '\n' | sort -u | xargs)" "n0 n1"
}

# bats test_tags=timed
@test "eight GPUs on one CPU do not pass, and their noise drains nothing" {
    require_lane rocm
    local cpu
    cpu=$(taskset -cp $$ | sed 's/.*[ ,-]//')
    FAKEGPU_COUNT=8 run timeout 60 taskset -c "$cpu" "$TOP/test/lane" rocm "$PERFTEST" accept --local \
        --deadline 30s --timeout 60 --rounds 1 -s 64k --duration 2ms --json "$RECORDS" --drain drain
    ((status == 1 || status == 5))
    same "$(field '.findings[]?')$(<drain)" ""
}
