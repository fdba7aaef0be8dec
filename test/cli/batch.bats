#!/usr/bin/env bats
# Batch files: how they are read, how they become a plan, and what one case leaves to the next.
# shellcheck disable=SC2154 # bats and the helpers set stderr and server_*

load helpers
load cases
load spy

setup_file() {
    build_spy
}

# reads_as EXPECTED: $BATCH gives these names, tests and iterations.
reads_as() {
    measure -l -b "$BATCH" && same "$(field '.name, .spec.test, .iterations')" "$1"
}

# is_refused PART...: $BATCH stops the client before it connects.
is_refused() {
    exits 2 127.0.0.1 -p "$(free_port)" -b "$BATCH" && says "$@" && same "$output" ""
}

@test "files as people save them give the clean file's result" {
    clean=$'# two cases\none -t tag_lat -n 11\n\ntwo -t tag_bw -m host -n 12\n'
    expected="one tag_lat 11 two tag_bw 12"
    for text in "$clean" "${clean//$'\n'/$'\r\n'}" "${clean//$'\n'/$'\r'}" $'\xef\xbb\xbf'"$clean" \
        "${clean// /$'\t'}" "${clean%$'\n'}" "${clean// /$'\xc2\xa0'}" "${clean//-/–}" \
        "${clean//$'\n'/$'  \n  '}" "${clean/tag_bw -m host/TAG_BW -m Host}" \
        "${clean/-n 12/—iterations=12}"; do
        printf %s "$text" >"$BATCH"
        reads_as "$expected"
    done
    for encoding in UTF-16LE UTF-16BE; do
        printf '\xef\xbb\xbf%s' "${clean//$'\n'/$'\r\n'}" | iconv -f UTF-8 -t $encoding >"$BATCH"
        reads_as "$expected"
    done
}

@test "a comment is never run: after a byte-order mark, after a case, or however long" {
    batch $'\xef\xbb\xbf#gone -t tag_bw -n 7\r' $'kept -t tag_lat -n 30\r'
    reads_as "kept tag_lat 30"
    batch "kept -t tag_lat -n 30  # not -n 7"
    reads_as "kept tag_lat 30"
    batch "# $(printf '%100000s' '' | tr ' ' x) gone -t tag_bw" "kept -t tag_lat -n 30"
    reads_as "kept tag_lat 30"
}

@test "names stay text in the table, the CSV and the records" {
    # shellcheck disable=SC2016 # the point is that nothing expands it
    names=('a,b' '=2*3' '@x' '+1' '<i>`id`"süß"' '%s%n' 'no#comment')
    batch "${names[@]}"
    measure -l -t tag_bw -b "$BATCH" -f -v
    same "$(field .name)" "${names[*]}"
    run -0 python3 -c 'import csv, sys
for row in csv.reader(sys.stdin): assert len(row) == 9; print(row[0])' <<<"$output"
    same "${lines[*]}" "cases a,b '=2*3 '@x '+1 ${names[*]:4}"
    measure -l -t tag_bw -b "$BATCH"
    contains "$output" "${names[@]/#/+}"
    # Some spreadsheets part cells at semicolons.
    batch 'a;=2*3'
    measure -l -t tag_bw -b "$BATCH" -f -v
    contains "${lines[1]}" '"a;=2*3",'
}

@test "-e takes a mode that is joined to it, and otherwise more letters" {
    batch "a -e" "b -epeer" "c -enone" "d -eI" "e -Iepeer"
    measure -l -t tag_bw -b "$BATCH"
    same "$(field .spec.error_mode)" "peer peer none peer peer"
    exits 0 -l -t tag_bw -n 20 -ef
    [[ $output != *Final:* ]]
    batch "f -efailover"
    for words in -efailover "-b $BATCH"; do
        read -r -a arguments <<<"$words"
        run perftest -l -t tag_bw -n 20 --json "$RECORDS" "${arguments[@]}"
        same "$(field .spec.error_mode)" failover
    done
}

@test "a line without a name is refused" {
    batch "-t tag_lat"
    is_refused "$BATCH:1:" "a line starts with a name"
}

@test "a file without a case, a missing file and a folder are refused" {
    batch "# only this" ""
    is_refused "$BATCH" "no cases"
    rm "$BATCH"
    is_refused "$BATCH" "No such file"
    mkdir "$BATCH"
    is_refused "$BATCH" directory
}

@test "a mistake on a later line is refused with file, line and cause, before anything runs" {
    for row in "-n 10O|10O" "-t tag_latt|did you mean 'tag_lat'" "-m rcom|did you mean 'rocm'" \
        "-Z|unknown option" "-s|needs a value" "stray|stray" "-t am_bw|-x TRANSPORT" \
        "--json out|command line" $'-s \xff|UTF-8' $'-s 8\x01|control character'; do
        batch "good -t tag_lat" "bad -t tag_lat ${row%|*}"
        is_refused "$BATCH:2:" "${row#*|}"
    done
}

@test "a NUL byte does not hide the rest of the file" {
    printf 'one -t tag_lat\n\0two -t tag_lat\n' >"$BATCH"
    is_refused "$BATCH"
}

@test "a line, a name or a plan beyond its limit is refused at once" {
    batch "long -t tag_bw$(printf ' -n 1%.0s' {1..14000})"
    is_refused "$BATCH:1:" 65536
    batch "$(printf 'n%.0s' {1..256}) -t tag_bw"
    is_refused "$BATCH:1:" 255
    seq 1000 >"$BATCH"
    exits 2 -l -t tag_bw -b "$BATCH" -b "$BATCH" -b "$BATCH" -b "$BATCH"
    says "1000000000000 cases" "limit of 100000"
}

@test "a batch can come from a pipe" {
    measure -l -b <(echo "piped -t tag_bw")
    same "$(field .name)" piped
}

@test "files form a cross product; a later file beats an earlier, and both the command line" {
    batch "a -s 1 -n 11" "b -s 2"
    printf '%s\n' "x" "y -s 3" >"$BATS_TEST_TMPDIR/second"
    measure -l -t tag_bw -b "$BATCH" -b "$BATS_TEST_TMPDIR/second" -s 9
    same "$(field '.name, .spec.size, .iterations')" "a/x 1 11 a/y 3 11 b/x 2 20 b/y 3 20"
}

@test "the client's plan runs, whatever files the server was given" {
    batch "one -t tag_bw" "two -t ucp_get"
    start_server -b "$BATS_TEST_TMPDIR/missing"
    measure 127.0.0.1 -p "$PORT" -b "$BATCH"
    wait_server
    same "$server_status" 0
    all_verified 2
}

@test "a missing transport costs its case, and exit 3" {
    batch "first -t tag_lat" "broken -t am_lat -x nosuch -d nosuch" "last -t tag_lat"
    exits 3 --local -b "$BATCH" -n 20 -w 0 -f -v
    same "$(cut -d , -f 1 <<<"$output" | xargs)" "cases first last"
    says broken nosuch
}

@test "what a transport does not offer is skipped: 0 if another case ran, else 3, and 3 with --strict" {
    skipped=("operation -t fadd" "layout -t put_bw -D short" "size -t am_bw -s 1M")
    batch "${skipped[@]}" "fine -t am_bw"
    measure --local -x tcp -d lo -b "$BATCH" -f -v
    same "$(field .status)" "skipped skipped skipped ok"
    same "${#lines[@]}" 2
    says "does not offer fadd" "-D zcopy would work" "at most"
    exits 3 --local -x tcp -d lo -b "$BATCH" -n 20 -w 0 --strict
    batch "${skipped[@]}"
    exits 3 --local -x tcp -d lo -b "$BATCH"
}

@test "a size that a test never takes is a skip in a batch" {
    batch "odd -t ucp_add -s 16" "fine -t ucp_add"
    measure -l -b "$BATCH"
    same "$(field .status)" "skipped ok"
}

@test "context, endpoint and buffers are kept from case to case, but keys are exchanged for each" {
    seq -f "case%g -t ucp_put_bw" 50 >"$BATCH"
    spied --local -b "$BATCH"
    called 2 ucp_init
    called 2 ucp_worker_create
    called 2 ucp_ep_create
    called 2 ucp_mem_map
    called 50-100 ucp_ep_rkey_unpack
}

@test "one side alone registers again when only its buffer grows" {
    batch "small -s 8,8" "sender -s 8,8 -D iov -i 1M" "receiver -s 8,8 -D contig,iov -i 1M" "again -s 8,8"
    measure --local -t tag_bw -b "$BATCH" -z
    all_verified 4
}

@test "a case has the same options and path in a batch as alone" {
    cases=("a -t tag_bw -s 1M -e" "b -t tag_bw -s 1M" "c -t tag_bw" "d -t ucp_put_bw --alloc module"
        "e -t ucp_put_bw" "f -t ucp_am_bw -s 4k -E sleep" "g -t ucp_am_bw -s 4k" "h -t ucp_fadd")
    batch "${cases[@]}"
    measure --local -b "$BATCH"
    mapfile -t together < <(jq -c '[.spec, .path, .iterations]' "$RECORDS")
    for index in "${!cases[@]}"; do
        read -r -a words <<<"${cases[index]}"
        measure --local "${words[@]:1}"
        same "${together[index]}" "$(field '[.spec, .path, .iterations]')"
    done
}

@test "a plan of 5000 cases runs to its end" {
    seq 50 >"$BATCH"
    count=100
    ! is_sanitized || count=4 # a case takes many times as long there
    seq $count >"$BATS_TEST_TMPDIR/second"
    exits 0 -l -t tag_bw -n 1 -w 0 -f -v -q -b "$BATCH" -b "$BATS_TEST_TMPDIR/second"
    same "${#lines[@]}" $((50 * count + 1))
    contains "${lines[-1]}" "50,$count,1,"
}
