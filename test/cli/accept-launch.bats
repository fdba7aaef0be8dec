#!/usr/bin/env bats
# How ranks come together: by variables and --rendezvous, and under a real mpirun.
# shellcheck disable=SC2154,SC2030,SC2031 # bats and the helpers set output, stderr and ranks

load helpers
load cases
load cluster

QUICK=(-m host -s 4k --duration 2ms "${ANY_SPEED[@]}" --soak 0)

setup() {
    PORT=$(free_port)
    ACCEPT=("$PERFTEST" accept "${QUICK[@]}" --rendezvous "127.0.0.1:$PORT" --json "$RECORDS")
    unset PERFTEST_TOKEN MASTER_ADDR RANK WORLD_SIZE
}

require_mpirun() {
    command -v mpirun >/dev/null || lane_is_missing "mpirun is not installed"
    grep -q 'define HAVE_PMIX' "$PERFTEST_BUILD/config.h" || lane_is_missing "built without PMIx"
    unshare -rn true || lane_is_missing "network namespaces are not available"
}

# mpi RANKS ARG...: mpirun listens on every interface, so it gets a network of its own.
mpi() {
    TMPDIR=$BATS_TEST_TMPDIR timeout --kill-after=5 60 unshare -rn sh -c 'ip link set lo up && exec "$@"' - \
        mpirun --allow-run-as-root --oversubscribe --bind-to none -np "$1" "$PERFTEST" "${@:2}"
}

# bats test_tags=timed
@test "a rank that never arrives is named, and the others are measured" {
    start_rank 2 3 "${ACCEPT[@]}"
    start_rank 0 3 "${ACCEPT[@]}" --connect-timeout 2
    ranks_exit 1 0 2
    blamed [] [1] []
    contains "$output" ": it never arrived, in 2 s" "2 of 6 links measured"
}

@test "a rank with the wrong token, or of another job, is turned away" {
    export PERFTEST_TOKEN=right
    start_rank 0 2 "${ACCEPT[@]}"
    PERFTEST_TOKEN=wrong start_rank 1 2 "${ACCEPT[@]}"
    ranks_exit 4 1
    says PERFTEST_TOKEN
    start_rank 1 3 "${ACCEPT[@]}"
    ranks_exit 4 1
    start_rank 1 2 "${ACCEPT[@]}"
    ranks_exit 0 0 1
    says "claimed to be rank 1 of 3"
    run -1 grep right "$RECORDS"
}

@test "the variables of MPICH and Slurm serve too, and MASTER_ADDR is the default host" {
    local accept=("$PERFTEST" accept "${QUICK[@]}" --rendezvous ":$PORT")
    export MASTER_ADDR=127.0.0.1
    start_rank 0 2 env -u RANK PMI_RANK=0 PMI_SIZE=2 "${accept[@]}"
    start_rank 1 2 env -u RANK SLURM_PROCID=1 SLURM_NTASKS=2 "${accept[@]}"
    ranks_exit 0 0 1
    contains "$output" "PASS: 2 ranks, 2 of 2 links"
}

@test "a host goes by the scheduler's name, and PERFTEST_NODE_NAME wins" {
    cd "$BATS_TEST_TMPDIR"
    echo 'SwitchName=s0 Nodes=slurm0,kube1' >topology
    SLURMD_NODENAME=slurm0 PERFTEST_NODE_NAME='' start_rank 0 2 "${ACCEPT[@]}" --topology topology
    SLURMD_NODENAME=slurm1 PERFTEST_NODE_NAME=kube1 start_rank 1 2 "${ACCEPT[@]}"
    ranks_exit 0 0 1
    same "$(field 'select(.kind == "rank") | "\(.host)/\(.switch)"')" "slurm0/s0 kube1/s0"
}

@test "pods with one node name are one host, and still meet over their own networks" {
    make_cluster 2
    PERFTEST_NODE_NAME=node start_on_hosts "${QUICK[@]}"
    ranks_exit 0 0 1
    same "$(field 'select(.kind == "rank") | .host')" "node node"
    same "$(count_of '.kind == "link" and .verified and .devices == "wire"')" 2
}

@test "a node name that the launcher copied to other machines is not used" {
    unshare -ru true || lane_is_missing "namespaces are not available"
    cd "$BATS_TEST_TMPDIR"
    for rank in 0 1; do
        mkdir -p "$rank/proc/sys/kernel/random"
        echo "boot $rank" >"$rank/proc/sys/kernel/random/boot_id"
        # shellcheck disable=SC2016 # the inner shell expands it
        PERFTEST_TOKEN=job PERFTEST_FSROOT=$PWD/$rank SLURMD_NODENAME=first start_rank "$rank" 2 \
            unshare -ru sh -c 'hostname "own$RANK" && exec "$@"' - "${ACCEPT[@]}"
    done
    ranks_exit 0 0 1
    says "several machines have the node name first"
    same "$(field 'select(.kind == "rank") | .host')" "own0 own1"
}

@test "torchrun's rank counts inside a PMIx job, in accept and in an ordinary test" {
    export PMIX_NAMESPACE=outer PMIX_RANK=0 SLURM_PROCID=0 SLURM_NTASKS=1
    export TORCHELASTIC_RUN_ID=none MASTER_ADDR=127.0.0.1:$PORT
    for rank in 0 1; do
        start_rank "$rank" 2 "$PERFTEST" accept "${QUICK[@]}"
    done
    ranks_exit 0 0 1
    contains "$output" "PASS: 2 ranks, 2 of 2 links"
    for rank in 0 1; do
        MASTER_ADDR=127.0.0.1 start_rank "$rank" 2 "$PERFTEST" -t tag_bw -n 20 -w 0 -p "$PORT" \
            --bind 127.0.0.1 --json "$RECORDS"
    done
    ranks_exit 0 1 0
    all_verified 1
}

@test "ranks that meet at localhost listen nowhere else" {
    unshare -rn true || lane_is_missing "network namespaces are not available"
    spawn unshare -rn sleep 120
    local inside=(nsenter --preserve-credentials -t "$SPAWNED_PID" -U -n)
    wait_until 10 is_ready "$SPAWNED_PID"
    "${inside[@]}" ip link set lo up
    for rank in 0 1; do
        start_rank "$rank" 2 "${inside[@]}" "${ACCEPT[@]}" --rendezvous localhost --duration 60s
    done
    wait_until 30 grep -qs '"rank"' "$RECORDS"
    run -0 "${inside[@]}" ss -Hltn
    ((${#lines[@]} >= 2))
    same "$(awk '$4 !~ /^(127\.|\[::1\])/' <<<"$output")" ""
}

@test "without a launcher, or with nonsense from it, nothing runs" {
    exits 2 accept
    says "accept needs ranks"
    exits 2 accept --rendezvous 127.0.0.1
    says "RANK and WORLD_SIZE"
    RANK=2 WORLD_SIZE=2 exits 2 accept --rendezvous 127.0.0.1
    says "RANK=2 and WORLD_SIZE=2"
    for address in 127.0.0.1:0 127.0.0.1:65536 '[::1' '[::1]x' :13337; do
        RANK=0 WORLD_SIZE=2 exits 2 accept --rendezvous "$address"
        says --rendezvous
    done
}

@test "--rendezvous pairs the two ranks of an ordinary test" {
    for rank in 0 1; do
        start_rank "$rank" 2 "$PERFTEST" -t tag_bw -n 20 -w 0 --rendezvous "127.0.0.1:$PORT" \
            --json "$RECORDS"
    done
    ranks_exit 0 1 0
    contains "$output" Final:
    all_verified 1
}

@test "mpirun: accept measures all pairs, whatever RANK the job's script has exported" {
    require_mpirun
    RANK=0 WORLD_SIZE=3 MASTER_ADDR=127.0.0.1 run -0 mpi 3 accept "${QUICK[@]}" --json "$RECORDS"
    same "$(grep -c '^PASS: 3 ranks, 6 of 6 links' <<<"$output")" 1
    same "$(count_of '.kind == "link" and .verified')" 6
}

@test "mpirun: an ordinary test pairs two ranks" {
    require_mpirun
    run -0 mpi 2 -t tag_bw -n 20 -w 0 --json "$RECORDS"
    same "$(grep -c Final: <<<"$output")" 1
    all_verified 1
}

# bats test_tags=timed
@test "mpirun: a rank goes by PERFTEST_TOKEN if that has reached it, and else by PMIx's token" {
    local pair=(-t tag_bw -n 20 -w 0)
    require_mpirun
    PERFTEST_TOKEN=right run -0 mpi 1 "${pair[@]}" : -np 1 env -u PERFTEST_TOKEN "$PERFTEST" "${pair[@]}"
    pair+=(--connect-timeout 2)
    PERFTEST_TOKEN=right run -4 mpi 1 "${pair[@]}" : -np 1 env PERFTEST_TOKEN=wrong "$PERFTEST" "${pair[@]}"
    contains "$output" "turned us away"
}

@test "mpirun: one rank is too few for accept" {
    require_mpirun
    run -2 mpi 1 accept
    contains "$output" "the job has 1"
}

# server_under_mpirun ARG...: rank 0 waits for a client that is no part of the job.
server_under_mpirun() {
    require_mpirun
    spawn unshare -rn sleep 120
    local inside=(nsenter --preserve-credentials -t "$SPAWNED_PID" -U -n)
    wait_until 10 is_ready "$SPAWNED_PID"
    "${inside[@]}" ip link set lo up
    TMPDIR=$BATS_TEST_TMPDIR start_rank 0 1 "${inside[@]}" timeout 60 mpirun --allow-run-as-root \
        --oversubscribe --bind-to none -np 1 "$PERFTEST" --bind 127.0.0.1 "$@"
    run -0 timeout 60 "${inside[@]}" "$PERFTEST" 127.0.0.1 -t tag_bw -n 20 -w 0 --connect-timeout 30
    ranks_exit 0 0
    contains "$output" "Waiting for connection..."
}

@test "mpirun: a job of one rank is a plain server" {
    server_under_mpirun
}

@test "mpirun: with -P 0 a rank of a larger job is a plain server" {
    server_under_mpirun -P 0 : -np 1 true
}

@test "a short soak takes no samples away from a NIC, and only --soak 0 does" {
    export PERFTEST_TOKEN=secret
    for soak in 1ms:48 0:2; do
        PERFTEST_NODE_NAME=n1 start_rank 1 2 "${ACCEPT[@]}" --soak "${soak%:*}"
        PERFTEST_NODE_NAME=n0 start_rank 0 2 "${ACCEPT[@]}" --soak "${soak%:*}"
        ranks_exit 0 0 1
        same "$(count_of '.kind == "link" or .kind == "retest"')" "${soak#*:}"
        same "$(grep -c "too few samples" <<<"$output")" $((${soak#*:} < 48))
    done
}
