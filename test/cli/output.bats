#!/usr/bin/env bats
# The banner, the table and the CSV have ucx_perftest 1.22's columns.
# shellcheck disable=SC2154 # bats and the helpers set stderr and server_*

load helpers
load cases

BANNER_RULE=+$(printf -- '-%.0s' {1..106})+
GROUP_RULE=+--------------+--------------+------------------------------+---------------------+-----------------------+
RULE=+--------------+--------------+----------+---------+---------+----------+----------+-----------+-----------+
CSV_HEADER=iterations,50.0_percentile_lat,avg_lat,overall_lat,avg_bw,overall_bw,avg_mr,overall_mr
TIME='[0-9]+\.[0-9]{3}'
BANDWIDTH='[0-9]+\.[0-9]{2}'
CSV_FIGURES="$TIME,$TIME,$TIME,$BANDWIDTH,$BANDWIDTH,[0-9]+,[0-9]+"

# header TIME-TITLE FIRST-TITLE
header() {
    printf '%s\n' "$GROUP_RULE" \
        "|              |              |       $1 (usec)        |   bandwidth (MB/s)  |  message rate (msg/s) |" \
        "$RULE" \
        "|    $2     | # iterations | 50.0%ile | average | overall |  average |  overall |  average  |  overall  |" \
        "$RULE"
}

banner() {
    echo "$BANNER_RULE"
    printf '| %-104s |\n' "$@"
}

# is_row ROW LABEL: the row is its own figures, printed at ucx_perftest's widths.
is_row() {
    local figures
    read -r -a figures <<<"${1#"$2"}"
    [[ ${figures[*]} =~ ^[0-9]+\ ${CSV_FIGURES//,/ }$ ]] &&
        same "$1" "$(printf '%s %*s %10s %9s %9s %11s %10s %11s %11s' "$2" $((27 - ${#2})) "${figures[@]}")"
}

two_by_two() {
    cd "$BATS_TEST_TMPDIR" || return
    printf '%s\n' "tag -t tag_bw" "am -t ucp_am_bw" >types
    printf '%s\n' "8 -s 8" "1024 -s 1024" >sizes
}

@test "-l prints the banner, the header and the final row" {
    exits 0 -l -t ucp_am_bw -H 16 -n 1000
    same "$(head -n 14 <<<"$output")" "$(banner "API:          protocol layer" \
        "Test:         am bandwidth / message rate" "Data layout:  (automatic)" "Send memory:  host" \
        "Recv memory:  host" "Message size: 8" "Window size:  32" "AM header size: 16" &&
        header overhead Stage)"
    is_row "${lines[-1]}" Final:
}

@test "the server has the banner, and the client the table" {
    start_server
    exits 0 127.0.0.1 -p "$PORT" -t put_lat -x posix -d memory -D bcopy -s 1024 -n 5 -w 0 -f
    wait_server
    same "$(tail -n +3 <<<"$server_output")" "$(banner "API:          transport layer" \
        "Test:         put latency" "Data layout:  bcopy" "Send memory:  host" "Recv memory:  host" \
        "Message size: 1024" "Window size:  1")"$'\n'"$BANNER_RULE"
    same "$(head -n -1 <<<"$output")" "$(header " latency" " Test")"
    is_row "${lines[-1]}" ""
}

@test "a long run has progress rows, but not with -f" {
    exits 0 -l -t tag_bw --duration 1.5
    is_row "$(grep -m 1 thread <<<"$output")" "[thread 0]"
    exits 0 -l -t tag_bw --duration 1.2 -f
    [[ $output != *thread* && $output != *Final* ]]
}

@test "CSV is a header and rows of eight finite figures, whatever the run" {
    for options in "-n 1" "-n 100 -T 2" "--duration 1.2" "-n 100 -N -X"; do
        read -r -a words <<<"$options"
        exits 0 -l -t tag_bw -v "${words[@]}"
        same "${lines[0]}" "$CSV_HEADER"
        same "$(grep -cE "^[0-9]+,$CSV_FIGURES$" <<<"$output")" $((${#lines[@]} - 1))
        ((${#lines[@]} > 1))
    done
}

@test "the figures are the record's: MB is 2^20 bytes, and a ping-pong counts both directions" {
    batch "1 -t tag_bw" "2 -t tag_lat"
    measure --local -b "$BATCH" -s 64k -n 50 -v -f
    for row in "${lines[@]:1}"; do
        jq -se --argjson row "[$row]" 'def near(a; b): (a - b | fabs) <= 0.001 * b + 0.006;
            .[$row[0] - 1] | (50 * $row[0] / .seconds) as $rate | $row[1] == 50 and
            near($row[2]; .latency_us.p50) and near($row[4]; 1e6 / $rate) and
            near($row[6]; $rate / 16) and ($row[8] - $rate | fabs) < 1' "$RECORDS"
    done
    same "${#lines[@]}" 3
}

@test "a batch has a heading over each final row" {
    two_by_two
    exits 0 -l -b types -b sizes -n 100
    same "$(grep -E '^\+[a-z]' <<<"$output")" \
        "$(for name in {tag,am}/{8,1024}; do echo "+$name${RULE:${#name}+1}"; done)"
    same "$(grep -c ^Final: <<<"$output")" 4
    same "$(head -n 5 <<<"$output")" "$(header overhead Stage)"
}

@test "with -f a batch's names start the rows, and with -v they are columns" {
    two_by_two
    exits 0 -l -b types -b "$PWD/sizes" -n 100 -f
    is_row "${lines[-1]#am/1024}" ""
    exits 0 -l -b types -b "$PWD/sizes" -n 100 -f -v
    same "${lines[0]}" "types,sizes,$CSV_HEADER"
    same "$(sed -E "1d; s/,$CSV_FIGURES$//" <<<"$output" | xargs)" "$(echo {tag,am},{8,1024},100)"
}

@test "-T: the final row has four figures" {
    exits 0 -l -t tag_bw -T 2 -n 2000
    read -r -a figures <<<"${lines[-1]#Final:}"
    [[ ${figures[*]} =~ ^2000\ $TIME\ $BANDWIDTH\ [0-9]+$ ]]
    same "${lines[-1]}" "$(printf 'Final: %21s %29s %22s %23s' "${figures[@]}")"
}

@test "-R names its percentile in the header, and shows it in the row" {
    exits 0 -l -t tag_lat -n 100 -R 99.9
    contains "$output" "| # iterations | 99.9%ile |"
    measure -l -t tag_lat -n 1000 -R 100 -v -f
    contains "${lines[0]}" ",100.0_percentile_lat,"
    jq -e --argjson row "[${lines[1]}]" '($row[1] - .latency_us.max | fabs) < 0.001' "$RECORDS"
}

@test "-N groups thousands in any locale" {
    LC_ALL=C exits 0 -l -t tag_bw -n 100k -N
    [[ ${lines[-1]} =~ (\ +[0-9]{1,3}(,[0-9]{3})+){2}$ ]]
}

@test "-X adds the protocol and transport to the final row" {
    UCX_TLS=tcp exits 0 --local -t tag_bw -n 20 -w 0 -X
    contains "${lines[-1]}" Final: tcp/lo
}

@test "UCX's log goes to stderr" {
    UCX_LOG_LEVEL=info exits 0 -l -t tag_bw -n 20 -f -v
    same "${#lines[@]}" 2
    says "UCX  INFO"
}

@test "UCX_LOG_FILE is honoured by both measuring processes" {
    cd "$BATS_TEST_TMPDIR"
    for name in stdout /dev/stdout ucx.log; do
        UCX_LOG_LEVEL=info UCX_LOG_FILE=$name exits 0 --local -t tag_bw -n 20 -f -v
        contains "$output" "$CSV_HEADER"
        [[ $stderr != *"UCX  INFO"* ]]
        [[ $name != ucx.log ]] || output=$(<ucx.log)
        (($(grep -c 'UCX  INFO.*\(ep_cfg\|cfg#\)' <<<"$output") >= 2))
    done
}
