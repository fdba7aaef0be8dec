#!/usr/bin/env bats
# The batch files under contrib/batch, and the CI gate's script.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load cases

FILES=$TOP/contrib/batch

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

@test "the CI gate names a base commit that does not exist" {
    run -2 "$TOP/contrib/ci/gate" no-such-commit
    [[ $output == *"there is no commit no-such-commit"* ]]
}
