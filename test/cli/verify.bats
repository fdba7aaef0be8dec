#!/usr/bin/env bats
# The payload check: that it passes what is right, and can fail in every kind of test.
# shellcheck disable=SC2030,SC2031,SC2034,SC2154 # bats and faults.bash share variables with the tests

load helpers
load faults

setup_file() {
    build_faults
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

UCP_MESSAGES=(tag_lat tag_bw tag_sync_lat tag_sync_bw stream_lat stream_bw ucp_am_lat ucp_am_bw)

# cases OPTIONS TEST...: prints batch lines.
cases() {
    local test
    for test in "${@:2}"; do
        echo "$test${1// /} -t $test $1"
    done
}

payload_cases() {
    cases '-s 64' "${UCP_MESSAGES[@]}" ucp_put_lat ucp_put_bw ucp_get
    cases '-s 100k' tag_bw ucp_am_bw ucp_put_bw ucp_get
    cases '-s 16,48 -D iov,iov -i 64' tag_bw stream_lat
    cases '-s 64 -r recv_data' stream_bw
    cases '-s 64 --bidirectional' tag_bw
    cases '-s 64 -x tcp -d lo' am_lat am_bw
    cases '-s 64 -x tcp -d lo -D bcopy' am_bw
    cases '-s 64 -x tcp -d lo -D zcopy' put_bw
    cases '-s 64 -x cma -d memory -D zcopy' get get_bw
}

# run_batch STATUS ARG...: runs the lines of stdin, and leaves their records in `records`.
run_batch() {
    cat >cases.txt
    run "-$1" --separate-stderr perftest -b cases.txt -n 10 -w 0 -f --timeout 10 --json records "${@:2}"
    [[ $(wc -l <records) == "$(wc -l <cases.txt)" ]]
}

# every_record FILTER: shows those for which it does not hold.
every_record() {
    expect "$(jq -c "select(($1) | not) | [.name, .status, .verified, .reason]" records)" ''
}

# all_mismatch REGEX: and none is left with a figure.
all_mismatch() {
    every_record ".status == \"failed\" and (.verified | not) and (has(\"bytes_per_second\") | not)
        and (.reason | test(\"$1\"))"
    expect "$output" ''
}

# inject CALL ACTION [AFTER]
inject() {
    export LD_PRELOAD=$FAULTS/libinjector.so.0 FAULT_CALL=$1 FAULT_ACTION=$2 FAULT_AFTER=${3:-0}
}

@test "a sound module passes in every kind of test" {
    run_batch 0 --local -m faulty --strict < <(payload_cases)
    every_record '.status == "ok" and .verified'
}

@test "one wrong bit fails every kind of test, with its offset and both values" {
    FAULTY_MEMORY=flip=13 run_batch 1 --local -m faulty,host < <(payload_cases | grep -v -- '-t \(ucp_\)\?get')
    all_mismatch 'mismatch at offset 13 .*expected 0x.., found 0x..'
    FAULTY_MEMORY=flip=13 run_batch 1 --local -m host,faulty < <(payload_cases | grep -- '-t \(ucp_\)\?get')
    all_mismatch 'mismatch at offset 13 .*expected 0x.., found 0x..'
}

@test "the first and last bytes are checked, in loopback and in each thread too" {
    FAULTY_MEMORY=flip=0 run_batch 1 -l -m faulty,host < <(cases '-s 1' tag_lat tag_bw ucp_put_bw)
    all_mismatch 'offset 0 '
    FAULTY_MEMORY=flip=600000 run_batch 1 --local -T 2 -m faulty,host < <(cases '-s 600001' tag_bw)
    all_mismatch 'offset 600000 '
}

@test "a put or get that never happens is found, although the timed run filled the target" {
    inject ucp_put_nbx drop 10
    run_batch 1 --local < <(cases '-s 64' ucp_put_bw)
    all_mismatch 'offset 0 .*never written'
    inject ucp_get_nbx drop 10
    run_batch 1 --local < <(cases '-s 64' ucp_get)
    all_mismatch 'offset 0 .*never written'
}

@test "a message that lacks its last byte is found" {
    inject ucp_tag_send_nbx truncate 10
    run_batch 1 --local < <(cases '-s 64' tag_lat)
    all_mismatch '63'
}

@test "atomics check their arithmetic" {
    local width
    for width in 4 8; do
        cases "-s $width" ucp_add ucp_fadd ucp_swap ucp_cswap
        cases "-s $width -x self -d memory0" add_lat add_mr fadd swap cswap
    done >atomics
    run_batch 0 -l -m faulty --strict <atomics
    every_record '.verified'
    FAULTY_MEMORY=flip=1 run_batch 1 -l -m host,faulty <atomics
    all_mismatch 'atomic mismatch at offset 0 .*expected 0x[0-9a-f]+, found 0x[0-9a-f]+'
}

@test "an atomic that never happens is found" {
    inject ucp_atomic_op_nbx drop 10
    run_batch 1 --local < <(cases '-s 8' ucp_add ucp_fadd ucp_swap ucp_cswap)
    all_mismatch 'atomic mismatch'
}

@test "a mismatch gives both sides 1" {
    on_client=(FAULTY_MEMORY=flip=5)
    listen
    call -t tag_bw -m faulty -n 10
    both_end 1 '*on the server (*): payload mismatch at offset 5 *'
}

@test "a payload that cannot be read back is not passed" {
    FAULTY_MEMORY="read" run_batch 4 --local -m faulty < <(cases '-s 64' tag_bw ucp_put_bw)
    all_mismatch 'cannot read'
}

@test "--no-verify leaves the check out, and the record says so" {
    FAULTY_MEMORY=flip=13 run_batch 0 --local -m faulty,host --no-verify < <(cases '-s 64' tag_bw ucp_put_bw)
    every_record '.status == "ok" and .verified == false and .spec.no_verify'
}

@test "-V finds one bad message in the timed run, which the check afterwards cannot" {
    export FAULTY_MEMORY=flip-once=13 FAULTY_WRITE=6
    run_batch 0 --local -m faulty,host < <(cases '-s 64' tag_bw)
    run_batch 1 --local -m faulty,host -V < <(
        cases '-s 64' "${UCP_MESSAGES[@]}"
        cases '-s 64 -x tcp -d lo' am_lat am_bw
    )
    all_mismatch 'mismatch at offset 13 '
}

@test "-V says that the figures include checking" {
    run_batch 0 --local -V < <(cases '-s 64' "${UCP_MESSAGES[@]}" ucp_put_lat)
    every_record '.verified and .spec.verify_all and any(.warnings[]; test("include .*checking"))'
    [[ $(grep -c 'include .*checking' <<<"$stderr") == 1 ]]
}

@test "one-sided streams refuse -V" {
    run_batch 3 --local -V < <(cases '-s 8' ucp_put_bw ucp_get ucp_add && cases '-x posix -d memory' put_bw)
    every_record '.status == "skipped" and (.reason | test("-V cannot check"))'
}

gpu_bit_flip_is_found() {
    require_lane "$1"
    {
        cases '-s 1M' tag_lat tag_bw ucp_am_bw
        cases "-s 1M -D zcopy -x $1_ipc -d $2" "${@:3}"
    } >gpu
    run_batch 0 --local -m "$1" --strict <gpu
    every_record '.verified'
    FAKEGPU_CORRUPT=1 run_batch 1 --local -m "$1" <gpu
    all_mismatch "mismatch at offset [0-9]+ in $1 memory"
}

@test "a bit that flips between ROCm GPUs is found" {
    gpu_bit_flip_is_found rocm rocm_ipc put_bw get_bw
}

@test "a bit that flips between CUDA GPUs is found" {
    gpu_bit_flip_is_found cuda cuda put_bw
}
