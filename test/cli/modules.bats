#!/usr/bin/env bats
# Finding, loading and refusing memory modules, and what `perftest list` says of them.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load cases

# sample_module FOLDER [FLAG...]: builds the module "sample", and puts the folder first in the path.
sample_module() {
    local folder=$BATS_TEST_TMPDIR/$1
    mkdir -p "$folder"
    build_library "$folder/sample.so" "$TOP/test/spy/module.c" "${@:2}"
    PERFTEST_MODULE_PATH=$folder:$PERFTEST_MODULE_PATH
}

@test "list shows every memory type, with a reason if it is missing, and the transports" {
    exits 0 list
    grep -E '^  host +available' <<<"$output"
    for type in {rocm,cuda}{,-managed,-pinned}; do
        grep -E "^  $type +(available|missing) +[A-Za-z]" <<<"$output"
    done
    grep -E '^  posix +memory$' <<<"$output"
    grep -E '^  tcp +lo$' <<<"$output"
}

@test "the program links no vendor's library" {
    run -0 readelf -d "$PERFTEST"
    contains "$output" libucp
    [[ $output != *hip* && $output != *libhsa* && $output != *libcuda* ]]
}

@test "a module in PERFTEST_MODULE_PATH is listed, and its memory is what is measured" {
    exits 2 -l -t tag_bw -m sample
    says PERFTEST_MODULE_PATH
    sample_module good
    exits 0 list
    grep -E '^  sample +available +memory of the sample module' <<<"$output"
    measure --local -t tag_bw -m sample,host
    all_verified 1
    same "$(grep -c 'sample: allocated' <<<"$stderr") $(field .client.memory)" "1 sample"
}

@test "a type that the module does not have is refused" {
    sample_module good
    run --separate-stderr perftest -l -t tag_bw -m sample-other
    ((status == 2 || status == 3))
    says sample-other
}

@test "a module with the wrong ABI is refused by name, and a later folder does not stand in" {
    sample_module good
    sample_module future -DABI=99
    exits 3 -l -t tag_bw -m sample
    says future/sample.so "ABI 99" rebuild
    exits 0 list
    grep -E '^  sample +missing .*ABI 99' <<<"$output"
}

@test "a module with members added at its end loads, and one cut short does not" {
    sample_module longer -DSIZE=4096
    measure -l -t tag_bw -m sample
    sample_module shorter -DSIZE=16
    exits 3 -l -t tag_bw -m sample
    says shorter/sample.so
}

@test "a file that is no module is refused by name" {
    sample_module unnamed -Dperftest_module=other
    exits 3 -l -t tag_bw -m sample
    says unnamed/sample.so "not a perftest module"
    echo text >"$BATS_TEST_TMPDIR/unnamed/sample.so"
    exits 3 -l -t tag_bw -m sample
    says unnamed/sample.so "cannot be loaded"
}

@test "an empty entry in the path does not load from the current folder" {
    sample_module here
    cd "$BATS_TEST_TMPDIR/here"
    PERFTEST_MODULE_PATH=: exits 2 -l -t tag_bw -m sample
}

@test "host memory that a module passes off as a GPU's is refused, in UCP and UCT" {
    sample_module rocm -DCLASS=PERFTEST_CLASS_ROCM
    require_lane rocm-bar
    exits 3 --local -t tag_bw -m sample
    says host
    same "$output" ""
    exits 3 --local -t put_bw -x rocm_ipc -d rocm_ipc -D zcopy -s 4k -m sample
    says host

    sample_module cuda -DCLASS=PERFTEST_CLASS_CUDA
    require_lane cuda
    exits 3 --local -t tag_bw -m sample
    says host
}

@test "GPU memory is refused by a UCX that has no transport for it" {
    sample_module rocm -DCLASS=PERFTEST_CLASS_ROCM
    require_lane ucx-1.22
    exits 3 --local -t tag_bw -m sample
    says "no transport" "built"
}

@test "the real HIP runtime with no device: exit 3, the cause, and no figure" {
    require_lane hip-no-device
    for type in rocm rocm-managed rocm-pinned; do
        exits 3 --local -t tag_bw -m $type
        says "HIP finds no device"
        same "$output" ""
    done
}

@test "a server checks its own -m before it listens" {
    require_lane hip-no-device
    exits 3 --bind 127.0.0.1 -p "$(free_port)" -m rocm
    says "this server cannot use rocm memory" "no device"
    same "$output" ""
}

@test "a module that only the server lacks fails both sides, which name the server" {
    start_server
    sample_module good
    exits 3 127.0.0.1 -p "$PORT" -t tag_bw -m sample
    says "on the server" "the sample module is missing"
    wait_server
    same "$server_status" 3
    contains "$server_stderr" "the sample module is missing"
}
