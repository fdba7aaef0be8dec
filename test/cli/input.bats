#!/usr/bin/env bats
# Values on the command line: each is read whole, or refused with what is allowed.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load cases

# The long names of the options that take a value, but for those that are refused whatever it is.
# With an argument, only those whose value has such a name in the help.
options_with_values() {
    "$PERFTEST" --help | sed -nE "/that are refused/q; s/^  (-., |    )(--[a-z0-9-]+) (${1:-[A-Z0-9]}).*/\2/p"
}

# refuses OPTION VALUE: without bats's `run`, which is slow for hundreds of calls.
refuses() {
    local message status=0
    message=$(timeout 20 "$PERFTEST" -l -t tag_bw -n 1 "$@" 2>&1) || status=$?
    same "$* gives $status" "$* gives 2" && contains "$message" "$1" "'$2'" expected
}

@test "sizes and counts are read with their units" {
    for value in 1M=1048576 4k=4096 4KiB=4096 0x1000=4096 1.5K=1536 010=10; do
        measure -l -t tag_bw -s "${value%=*}"
        same "$(field .spec.size)" "${value#*=}"
    done
    for value in 1e6=1000000 10k=10000; do
        measure -l -t tag_bw -n "${value%=*}"
        same "$(field .iterations)" "${value#*=}"
    done
}

@test "every option that takes a size or a count reads the same units" {
    measure -l -t ucp_am_bw -s 1k:2 -D iov -i 0x1000 -H 0x10 -w 1e2 -O 1k --buffers 1e1
    same "$(field '.spec | .size, .stride, .header, .warmup, .window, .buffers')" \
        "2048 4096 16 100 1000 10"
}

@test "every option that takes a number refuses what is not wholly one in its range" {
    mapfile -t options < <(options_with_values 'SIZE|COUNT|TIME|RANK|PORT|CLIENT|LIST|SWEEP|RATE|BAND|0')
    ((${#options[@]} >= 20))
    for option in "${options[@]}"; do
        for value in abc -1 10O 1,,2 1e99; do
            refuses "$option" "$value"
        done
    done
}

@test "every option that takes a value refuses an empty one, a missing one and another option" {
    mapfile -t options < <(options_with_values)
    ((${#options[@]} >= 35))
    for option in "${options[@]}"; do
        refuses "$option" ""
        refuses "$option" --csv
        run -2 "$PERFTEST" -l -t tag_bw "$option"
        contains "$output" "$option needs a value"
    done
}

@test "a value out of range is refused with the range" {
    refuses -T 0
    refuses -R 100.1
    refuses -W 0
    refuses -p 0
    refuses -n 1.5
    exits 2 -t tag_bw -p 87818
    says "-p/--port" 87818 "1 to 65535"
}

@test "a bad value is refused though a good one stands before or after it" {
    exits 2 -l -t tag_bw -t nosuch
    says nosuch tag_lat
    exits 2 -l -t tag_bw -s abc -s 8
    says abc
}

@test "a mistyped name gets a suggestion" {
    for row in "-t tag_bww tag_bw" "-m rcom rocm" "-D zcpy zcopy" "-E slep sleep" "-M mutli multi" \
        "-r recv-data recv_data" "-A singal signal" "--alloc modul module" "--error-mode per peer"; do
        read -r option typed meant <<<"$row"
        exits 2 -l -t tag_bw "$option" "$typed"
        says "did you mean '$meant'"
    done
    exits 2 -l -t tag_bw --iteration 5
    says "did you mean --iterations"
    exits 2 lsit
    says "perftest list"
    exits 3 -l -t am_bw -x possix -d memory
    says "did you mean 'posix'"
}

@test "names may have capitals, and options the dashes of a web page" {
    measure –l –t TAG_BW -m Host -D IOV —size 16
    same "$(field '.spec | .test, .memory, .layout, .size')" \
        'tag_bw ["host","host"] ["iov","contig"] 16'
}

@test "a non-breaking space is named" {
    exits 2 -l $'-t\xc2\xa0tag_bw'
    says "non-breaking space"
}

@test "-c takes a range" {
    require_two_cpus
    ((CPUS[1] == CPUS[0] + 1)) || skip "needs two neighbouring CPUs"
    measure --local -t tag_bw -c "${CPUS[0]}-${CPUS[1]}"
    same "$(field '.client.cpu, .server.cpu')" "${CPUS[0]} ${CPUS[1]}"
}

@test "-i without a list of pieces runs, with a warning" {
    measure -l -t tag_bw -i 100
    says warning "-i" "-n"
}

@test "a size beyond the machine's memory is refused with the amount needed" {
    exits 4 --local -t tag_bw -s 100T
    says "200 TiB"
    exits 4 -l -t am_bw -x posix -d memory -s 1G --buffers 1e6
    says PiB
}

@test "pieces and threads beyond the limits are refused with the limit" {
    exits 2 -l -t tag_bw -s 8:1025
    says 1024
    exits 2 -l -t tag_bw -T 257
    says 256
    measure -l -t tag_bw -s 8:1024 -D iov,iov
    all_verified 1
}

@test "a case that makes no sense is refused before it connects" {
    for row in "|no test" "-t am_bw|-x TRANSPORT and -d DEVICE" "-t ucp_fadd -s 16|-s 4 or -s 8" \
        "-t tag_bw -s 64,64 -i 32|overlap" "-t tag_bw 127.0.0.2|only one host" "tag_bw|-t tag_bw"; do
        read -r -a words <<<"${row%|*}"
        exits 2 127.0.0.1 -p "$(free_port)" "${words[@]}"
        says "${row#*|}"
    done
}

@test "control characters in a value do not reach the terminal" {
    exits 2 -l -t $'\e[2Jtag'
    [[ $stderr != *$'\e'* ]]
}
