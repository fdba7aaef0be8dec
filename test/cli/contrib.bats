#!/usr/bin/env bats
# The batch files under contrib/batch, and the scripts beside them.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load cases

FILES=$TOP/contrib/batch

# wrap NAME COMMAND...: prints the path of a script that runs it, with the script's arguments.
wrap() {
    printf '#!/bin/bash\nexec %s "$@"\n' "$(printf '%q ' "${@:2}")" >"$BATS_TEST_TMPDIR/$1"
    chmod +x "$BATS_TEST_TMPDIR/$1"
    echo "$BATS_TEST_TMPDIR/$1"
}

gpu_check() {
    PERFTEST=$(wrap perftest "$TOP/test/lane" "$LANE" "$PERFTEST") UCX_PERFTEST=${UCX_PERFTEST:-} \
        GPU_CHECK_ITERATIONS=5 "$TOP/contrib/gpu-check" "$@"
}

@test "every batch file makes a valid plan" {
    for file in "$FILES"/*; do
        exits 4 127.0.0.1 -p "$(free_port)" --connect-timeout 0.01 -t tag_bw -x posix -d memory -b "$file"
        says "Connection refused"
    done
}

@test "the host files run" {
    measure --local -b "$FILES/ucp" -b "$FILES/host" -n 5 --strict
    all_verified 22
    measure --local -b "$FILES/ucp-atomics" -n 5 --strict
    all_verified 8
    measure --local -b "$FILES/uct" -x posix -d memory -n 5
    same "$(field 'select(.verified).name' | wc -w)" 15
}

@test "the GPU files run" {
    for gpu in rocm cuda; do
        require_lane $gpu
        measure --local -t tag_bw -b "$FILES/$gpu" -s 64k --strict
        all_verified 5
        UCX_CUDA_IPC_ENABLE_GET_ZCOPY=on measure --local -b "$FILES/$gpu-ipc" -s 64k --strict
        all_verified 3
    done
}

@test "gpu-check finds the GPU, passes, and has the reference's figure beside each of ours" {
    require_lane rocm
    # The real ucx_perftest cannot use the doubles.
    UCX_PERFTEST=$(wrap reference sh -c 'echo 5,1.0,1.0,1.0,11.11,22.22,3,3' -)
    unshare -rn true || lane_is_missing "network namespaces are not available"
    run -0 gpu_check
    same "${lines[-1]}" "12 passed, 0 failed, 0 skipped"
    grep -E '^ok +tag_bw +[0-9.]+ +22.22 .*rocm_ipc' <<<"$output"
}

@test "gpu-check fails when the link between the GPUs damages data" {
    require_lane rocm
    FAKEGPU_CORRUPT=1 run -1 gpu_check rocm
    grep -E '^FAILED +tag_bw +' <<<"$output"
    contains "$output" mismatch
}

@test "gpu-check says why there is no GPU to check" {
    require_lane hip-no-device
    CUDA_VISIBLE_DEVICES=-1 run -3 gpu_check
    contains "$output" "no usable GPU" "HIP finds no device"
}

@test "the CI gate names a base commit that does not exist" {
    run -2 "$TOP/contrib/ci/gate" no-such-commit
    [[ $output == *"there is no commit no-such-commit"* ]]
}
