#!/usr/bin/env bats
# perftest accept --from, on made-up records of clusters that no test machine has.
# shellcheck disable=SC2154,SC2016 # bats and the helpers set output and stderr; the filters are jq's

load helpers
load cases
load cluster
load made-up

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "a healthy cluster passes, and says on what and against what" {
    make_up a 8 2 4
    judged 0 "" "" --from a
    contains "$output" "tag_bw at 4 MiB on cuda memory, over" rc_mlx5 "the ceiling less" "Uplink leaf1"
    fits_schema
}

@test "TCP between hosts that have active RDMA ports is one finding" {
    make_up a 4 2 0 'link(between_hosts; .transports = "tcp" | .bytes_per_second = 1.1e9 |
        .devices = "eth0" | .to_devices = "eth0")'
    judged 1 cluster "" --from a
    contains "$output" tcp
}

@test "slow hosts are named though they are half of the cluster" {
    make_up a 8 1 0 'slow(among_first(4); 0.65)'
    judged 1 "host n0 host n1 host n2 host n3" "n0 n1 n2 n3" --from a
    make_up a 4 1 0 'slow(among_first(2); 0.2)'
    judged 1 paths "" --from a
    make_up a 4 1 0 'again(true; "retest"; 2; .) | slow(among_first(2); 0.2)'
    judged 1 "host n0 host n1" "n0 n1" --from a
}

@test "a cluster that is slow throughout fails against its ceiling, and no host is blamed" {
    make_up a 6 2 0 'slow(between_hosts; 0.5)'
    judged 1 cluster "" --from a
    make_up a 6 2 0
    judged 1 cluster "" --from a --min-bw-inter 500Gb/s
    contains "$output" "500 Gb/s"
}

@test "a host that is 10% slow passes only within the tolerance" {
    make_up a 8 1 0 'slow(touches("n5"); 0.9)'
    judged 0 "" "" --from a
    judged 1 "host n5" n5 --from a --tolerance 5%
}

@test "GPUs that were ordered and not tested do not pass" {
    make_up a 4 1 0 'rank(true; .gpus = 8)'
    judged 5 "" "" --from a --gpus-per-host 8
    contains "$output" "were not tested"
    judged 0 "" "" --from a
    contains "$output" "were not tested"
}

@test "a retest does not pass by leaving out the first run's limits" {
    make_up a 4 1 0
    make_up b 4 1 0
    judged 1 cluster "" --from a --min-bw-inter 500Gb/s --require-direct
    fits_schema
    jq -c '.run = "run-1"' "$RECORDS" >>a
    judged 5 "" "" --from a --from b --require-direct
    contains "$output" "a stricter --min-bw-inter,"
    judged 1 cluster "" --from a --from b --min-bw 500Gb/s --require-direct
    judged 0 "" "" --from a --from b --min-bw-inter 300Gb/s --require-direct
    judged 0 "" "" --from a
    contains "$output" "--min-bw-inter and --require-direct"
}

@test "a host that is staged while its peers are not is a finding" {
    make_up a 6 1 0 'link(touches("n2"); .staged = true)'
    judged 1 "host n2" n2 --from a
    make_up a 6 1 0 'link(true; .staged = true)'
    judged 1 cluster "" --from a
    contains "$output" "GPUDirect RDMA does not work"
}

@test "a baseline stands for the links that are like its own, and for no others" {
    make_up before 8 1 0 'select(.kind == "rank" or [.from, .to] == [0, 1]) | no_ceiling'
    make_up a 8 1 0 'slow(true; 0.3) | no_ceiling'
    judged 1 cluster "" --from a --baseline before
    make_up before 4 2 0 'select(.kind == "rank" or within_host)'
    make_up a 4 2 0 'slow(between_hosts; 0.3) | no_ceiling'
    judged 5 "" "" --from a --baseline before
    contains "$output" "the baseline has nothing like"
}

@test "a baseline does not excuse its own bad host, and a run is not its own baseline" {
    make_up before 8 1 0 'slow(touches("n3"); 0.5)'
    make_up a 8 1 0 'slow(touches("n3"); 0.5)'
    judged 1 "host n3" n3 --from a --baseline before
    sort -r a >copy
    exits 2 accept --from a --baseline copy
    says "same run"
}

@test "the host whose inventory differs is a finding" {
    local change
    for change in '.gpus = 1 | .pci = "0000:10:00.0"' \
        '.ports[1].gigabits = 200' '.ports[1].down = true' \
        '.pcie = "Gen5 x8" | .pcie_bytes_per_second /= 2 | .pcie_degraded = true'; do
        make_up a 4 2 0 "rank(.host == \"n1\"; $change)"
        exits 1 accept --from a --drain drain
        same "$change: $(<drain)" "$change: n1"
    done
}

@test "--gpus-per-host and --hosts state what is expected" {
    make_up a 4 2 0
    judged 0 "" "" --from a --gpus-per-host 2 --hosts 'n[0-3]'
    judged 1 cluster "" --from a --gpus-per-host 4
    judged 1 "host n4" "" --from a --hosts 'n[0-4]'
}

@test "a NIC that is down is named though its neighbour carries the load" {
    make_up a 4 2 0 'rank(.host == "n2"; .ports[1].down = true | .nic = "") |
        link(between_hosts and .from_host == "n2"; .devices = "mlx5_0:1") |
        link(between_hosts and .to_host == "n2"; .to_devices = "mlx5_0:1")'
    judged 1 "NIC mlx5_1:1 of n2" n2 --from a
}

@test "a leaf is held against the others, and a ratio that all share is a remark" {
    make_up a 12 1 4 'slow(.kind == "flow" and .leaf == 1; 0.4)'
    judged 1 "switch leaf1" "" --from a
    make_up a 12 1 4 'slow(.kind == "flow"; 0.5)'
    judged 0 "" "" --from a
    contains "$(field '.remarks[]')" "2.0:1"
    make_up uneven 12 1 4 'slow(.kind == "flow"; 0.5 - 0.03 * (.leaf // 0))'
    judged 0 "" "" --from uneven
    same "$(grep -c 'some uplinks are' <<<"$output")" 1
    judged 0 "" "" --from a --oversubscription 2
    judged 1 cluster "" --from a --oversubscription 1
}

@test "the retest of a repaired host completes the first run" {
    make_up first 8 1 0 'slow(touches("n1"); 0.5)'
    make_up mended 3 1 0
    judged 0 "" "" --from first --from mended
    exits 2 accept --from mended --from first
    says "give the oldest file first"
}

@test "a retest hides no fault that it did not measure" {
    make_up first 8 1 0 'slow(touches("n1") or touches("n6"); 0.5)'
    make_up mended 3 1 0
    judged 1 "host n6" n6 --from first --from mended
    make_up unmended 3 1 0 'slow(touches("n1"); 0.5)'
    judged 1 "host n1 host n6" "n1 n6" --from first --from unmended

    make_up first 4 2 0 'slow(between_hosts and touches("n0"); 0.5)'
    make_up alone 1 2 0
    judged 1 "host n0" n0 --from first --from alone
    make_up other 2 2 0 'link(true; .spec.size = 1024)'
    exits 2 accept --from first --from other
}

@test "a damaged figure or status is refused by its line" {
    local change
    for change in '.bytes_per_second |= tostring' '.bytes_per_second = -1' '.status = "OK"' \
        '.latency_us = 1e300' '.spec.size = 8'; do
        make_up a 4 1 0 "link([.from, .to] == [1, 0]; $change)"
        exits 2 accept --from a
        says "a:8:"
    done
}

@test "records of the first release are judged" {
    make_up a 6 2 0 'slow(between_hosts and touches("n4"); 0.5) | as_first_release'
    judged 1 "host n4" n4 --from a
}

@test "--prometheus passes promtool, whatever the hosts are called" {
    require_lane prometheus
    make_up a 8 2 4 'slow(between_hosts and touches("n3"); 0.5) | rename(sub("n3"; "n\"3\\"))'
    exits 1 accept --from a --prometheus gauges
    "$TOP/test/lane" prometheus promtool check metrics <gauges
    contains "$(<gauges)" 'host="n\"3\\"' "perftest_accept_passed 0"
}

@test "the page to sign has the criteria, devices, maps, load and inventory" {
    make_up a 12 2 4 'slow(between_hosts and touches("n3"; 1); 0.5) |
        slow(.kind == "flow" and .leaf == 2; 0.4)'
    exits 1 accept --from a --min-bw-inter 320Gb/s --json verdict
    exits 0 report verdict -o page.html
    contains "$(<page.html)" "FAIL: 24 ranks, 552 of 552 links measured" \
        "at least 320 Gb/s between hosts" "NIC mlx5_1:1 of n3" "Links by switch" "Links by rail" \
        "One rank alone" "2 × H100" 1.18.0 Signature
    exits 0 report verdict -o page.gp
    same "$(grep -c '^[0-9]* [0-9]* "bad"' page.gp)" $((2 * 44))
}

@test "when most hosts fall silent, rank 0's own is the suspect, and none is drained" {
    local silent='.status = "failed" | .reason = "it was silent" | .unreachable = true'
    make_up a 4 1 0 "rank(.rank > 0; $silent)"
    judged 1 cluster "" --from a
    contains "$output" "rank 0 lost contact with n[1-3]"
    make_up a 4 2 0 "rank(.host == \"n2\"; $silent)"
    judged 1 "host n2" n2 --from a
}

@test "a port that is bad on every host of a leaf is the switch's fault" {
    local change
    for change in 'rank(.host | test("n[4-7]"); .ports[1].down = true)' \
        'rank(.host | test("n[4-7]"); .ports[1].gigabits = 200)' \
        'rank(.host | test("n[4-7]"); .counters = {"mlx5_1:1/link_downed": 1})' \
        'slow(between_hosts and any("n4", "n5", "n6", "n7"; . as $n | $link | touches($n; 1)); 0.5)'; do
        make_up a 12 2 4 ". as \$link | $change"
        judged 1 "switch leaf1" "" --from a
    done
}

@test "a slow majority does not pass, in latency or within hosts" {
    make_up a 8 1 0 'link(among_first(4); .latency_us *= 10)'
    judged 1 "host n0 host n1 host n2 host n3" "n0 n1 n2 n3" --from a
    make_up a 8 4 0 'slow((between_hosts | not) and among_first(7); 0.3)'
    judged 1 cluster "" --from a
}

@test "one fast pair of hosts does not have the others drained" {
    make_up a 8 2 0 'slow(joins("n1"; "n2"); 1.3)'
    judged 0 "" "" --from a
}

@test "a leaf that could not be loaded in full does not meet --oversubscription" {
    make_up a 8 1 4 'select(.kind != "flow" or .from % 4 < 2)'
    judged 5 "" "" --from a --oversubscription 1
    contains "$output" "loaded by only 2 of its 4 NICs"
    judged 0 "" "" --from a --oversubscription 2
}

@test "a baseline holds for uplinks too, and its missing ranks are pointed out" {
    make_up before 12 1 4
    make_up a 12 1 4 'slow(.kind == "flow"; 0.3)'
    judged 1 cluster "" --from a --baseline before
    make_up a 8 1 4
    judged 0 "" "" --from a --baseline before
    contains "$output" "the baseline has 12 ranks, and this run only 8"
}

@test "ports that are down everywhere are pointed out, and with none active nothing passes" {
    make_up a 4 2 0 'rank(true; .ports += [.ports[0] | .name = "mlx5_9:1" | .down = true])'
    judged 0 "" "" --from a
    contains "$output" "mlx5_9:1: down on every host"
    make_up a 1 2 0 'rank(true; .ports[].down = true)'
    judged 5 "" "" --from a --min-bw 1B/s
}

@test "a limit holds for a loopback, and does not excuse a slow copy" {
    # check RANK TEST BYTES-A-SECOND
    check() {
        jq -c --argjson rank "$1" --arg test "$2" --argjson speed "$3" '
            select(.kind == "link" and .from == $rank) | .kind = "flow" | .to = .from | .test = $test |
            .to_place = .from_place | del(.link, .link_width, .ceiling) |
            .bytes_per_second = $speed | .devices = "mlx5_\(.from):1" |
            if $test == "loopback" then .ceiling = {bytes_per_second: $speed} else . end' node
    }
    make_up node 1 2 0
    cat node <(check 0 loopback 48e9) <(check 1 loopback 12e9) >a
    judged 1 "NIC mlx5_1:1 of n0" n0 --from a --min-bw 370Gb/s
    cat node <(check 0 copy_to_gpu 48e9) <(check 1 copy_to_gpu 1e8) >a
    judged 1 "GPU 1 (0000:11:00.0) of n0" n0 --from a --min-bw 370Gb/s --min-bw-copy 1B/s
}

@test "a repaired link is cleared, though it has the light loss that all links have" {
    local loss='link(between_hosts; .counters = {"tcp/RetransSegs": 30})' link='.from == 0 and .to == 2'
    make_up a 6 2 0 "$loss | slow($link; 0.4) | again($link; \"retest\"; 3; .)"
    make_up b 3 2 0 "$loss"
    judged 1 "link n0 GPU 0 -> n1 GPU 0" "" --from a
    judged 0 "" "" --from a --from b
}

@test "a loopback does not clear the errors of a cable" {
    make_up a 4 2 0 'rank(.rank == 0; .counters = {"mlx5_0:1/link_downed": 9})'
    make_up b 1 2 0 'loopbacks | rank(true; .seconds = 600)'
    judged 1 "NIC mlx5_0:1 of n0" n0 --from a --from b
    SEED=0 make_up a 4 2 0 'rank(.rank == 0; .counters = {"mlx5_0:1/symbol_error": 15})'
    judged 1 "NIC mlx5_0:1 of n0" n0 --from a --from b
}

@test "a health check clears a GPU's errors, and does not make a rail's the host's own" {
    make_up a 4 2 0 'rank(.rank == 0; .counters = {"0000:10:00.0/link_recoveries": 9})'
    make_up b 1 2 0 loopbacks
    judged 0 "" "" --from a --from b
    make_up a 3 2 0 'rank(.place == 0; .counters = {"mlx5_0:1/link_downed": 1})'
    make_up b 2 2 0
    make_up c 1 2 0 'loopbacks | rename("n2")'
    judged 1 "NIC mlx5_0:1 of n2" "" --from a --from b --from c
}

@test "a lost host does not make the faults of a few others the cluster's" {
    local narrow='.pcie = "Gen5 x8" | .pcie_degraded = true' case hosts faulty
    for case in '3 2' '8 5'; do
        read -r hosts faulty <<<"$case"
        make_up a "$hosts" 1 0 "rank(.rank > 0 and .rank <= $faulty; $narrow) | cut(touches(\"n0\")) |
            rank(.rank == 0; .status = \"failed\" | .reason = \"no GPU\")"
        exits 1 accept --from a --json "$RECORDS"
        same "$(field '.drain | length')" $((faulty + 1))
    done
}

@test "only a retest of some length clears an intermittent fault" {
    make_up first 4 1 0 'rank(true; .seconds = 1800) |
        rank(.host == "n1"; .counters = {"mlx5_0:1/link_downed": 9})'
    make_up short 3 1 0
    make_up long 3 1 0 'rank(true; .seconds = 1000)'
    judged 5 "" "" --from first --from short
    contains "$output" "--soak 900s"
    judged 0 "" "" --from first --from short --from long
}

@test "files with no host in common decide nothing, and a retest's --nic excuses no port" {
    make_up first 4 1 0
    make_up other 4 1 0 'rename(sub("n"; "m"))'
    judged 5 "" "" --from first --from other
    make_up first 8 2 0 'rank(.host == "n1"; .ports[1].gigabits = 200)'
    make_up retest 3 2 0 'rank(true; .ports[0].named = true) | rank(.host == "n1"; .ports[1].gigabits = 200)'
    judged 1 "NIC mlx5_1:1 of n1" n1 --from first --from retest
}

@test "looser criteria give a retest no pass, also after a run that was killed" {
    local plan='{format, run, time, ranks, planned, kind: "plan", pending: [],
        criteria: {"--min-bw-inter": 46.25e9, "--tolerance": 0.2}}'
    make_up whole 4 1 0 'slow(true; 0.9)'
    { head -n 1 whole | jq -c "$plan" && cat whole; } >first
    head -n 9 first >killed
    make_up retest 4 1 0 'slow(true; 0.9)'
    for run in first killed; do
        judged 5 "" "" --from "$run" --from retest --min-bw-inter 37Gb/s
        contains "$output" "a stricter --min-bw-inter"
        judged 1 cluster "" --from "$run" --from retest --min-bw-inter 370Gb/s
    done
    make_up retest 4 1 0
    judged 0 "" "" --from killed --from retest --min-bw-inter 370Gb/s
    judged 5 "" "" --from killed --from retest --min-bw-inter 370Gb/s --tolerance 30%
}

@test "a host that was swapped is retired by the new --hosts, and the verdict says so" {
    make_up first 5 2 0 'slow(touches("n2"); 0.5)'
    make_up retest 3 2 0 'rename(sub("n2"; "n9"))'
    judged 1 "host n2" n2 --from first --from retest
    judged 0 "" "" --from first --from retest --hosts 'n[0-1,3-4,9]'
    contains "$output" "host n2 is left out"
}

@test "a link that was slow now and then is not cleared by one good sample" {
    make_up first 4 1 0 'rank(true; .seconds = 1800) |
        again(true; "soak"; 20; slow([.from, .to] == [1, 2] and .take % 3 == 0; 0.1))'
    make_up short 3 1 0
    judged 1 "link n1 GPU 0 -> n2 GPU 0" "" --from first
    judged 5 "" "" --from first --from short
    contains "$output" "--soak 900s"
}

@test "a link with no latency does not meet a limit on it, however loose" {
    make_up a 4 1 0 'link([.from, .to] == [1, 2]; del(.latency_us))'
    judged 1 "" "" --from a --max-lat 5us
    judged 1 "" "" --from a --max-lat 1s
}

@test "a link that was slow in most of its few samples does not pass" {
    make_up a 6 1 0 'again([.from, .to] == [1, 2]; "retest"; 3; .) |
        slow([.from, .to] == [1, 2] and .take != 2; 0.3)'
    judged 5 "" "" --from a
    contains "$output" "n1 GPU 0 -> n2 GPU 0 was bad in 3 samples of 4"
}

@test "the retests and soaks of the second release are judged, also as a baseline and before a new run" {
    local soak='link(.kind == "link"; .samples = 9 | .mean = {bytes_per_second} | .again = .mean)'
    local retest='select(.kind == "link" and .bytes_per_second < 4e10) |
        {kind: "retest", from, to, status, bytes_per_second: 48e9, times_alone: 1}'
    make_up soaked 4 2 0 "$soak | as_second_release"
    judged 5 "" "" --from soaked
    contains "$output" "Soak: 56 links, 9 times" --min-bw-intra
    make_up new 4 2 0 'slow(within_host; 0.7)'
    judged 1 cluster "" --from new --baseline soaked
    make_up old 4 1 0 "slow([.from, .to] == [1, 2]; 0.5) | as_second_release | (., ($retest))"
    judged 0 "" "" --from old
    make_up old 8 1 4 "slow(.kind == \"link\" and (leaves(4) | .[0] != .[1]) and .round % 2 == 0; 0.5) |
        $soak | as_second_release | (., ($retest))"
    judged 5 "" "" --from old
    contains "$output" "too few ran alone"
    make_up old 6 1 0 "slow(touches(\"n1\"); 0.5) | $soak | as_second_release"
    make_up new 3 1 0
    judged 1 "host n1" n1 --from old
    judged 0 "" "" --from old --from new
}

@test "a fault that shows only under load is not repaired by links that run alone" {
    make_up first 8 1 0 'again(touches("n1"); "retest"; 1; .) | slow(.kind == "link" and touches("n1"); 0.5)'
    make_up serial 8 1 0 'link(true; .turn = 1 + 8 * .from + .to)'
    make_up loaded 8 1 0
    judged 1 "host n1" "" --from first
    judged 1 "host n1" "" --from first --from serial
    judged 0 "" "" --from first --from loaded
}

@test "ranks that outnumber their CPUs are judged by what they reach alone" {
    local in_leaf='leaves(4) | .[0] == .[1]'
    local fault="again($in_leaf; \"retest\"; 3; .) | slow(.kind == \"link\" and ($in_leaf) and .from < .to; 0.75)"
    make_up a 12 1 4 "$fault"
    judged 1 "cluster" "" --from a
    make_up a 12 1 4 "rank(true; .crowded = true) | $fault"
    judged 0 "" "" --from a
    contains "$output" "ranks outnumber their CPUs"
}

@test "too few CPUs excuse neither a link that never ran well, nor a deep loss" {
    local in_leaf='leaves(4) | .[0] == .[1]'
    local crowd="rank(true; .crowded = true) | again(($in_leaf) and .from < 8; \"retest\"; 3; .) |
        slow(.kind == \"link\" and ($in_leaf) and .from < .to and .from < 8; 0.75)"
    make_up a 12 1 4 "$crowd | slow(.from == 9 and .to == 10; 0.75)"
    judged 5 "" "" --from a
    make_up a 12 1 4 "$crowd | slow(.from == 9 and .to == 10; 0.05)"
    judged 1 "link n9 GPU 0 -> n10 GPU 0" "" --from a
    make_up a 12 1 4 'rank(true; .crowded = true) | again(true; "retest"; 3; .) | slow(.kind == "link"; 0.05)'
    exits 1 accept --from a
}

@test "a host that is slow for a while is not taken for its leaf" {
    make_up a 12 1 4 'again(touches("n1"); "retest"; 3; .) | slow(.kind == "link" and touches("n1"); 0.6)'
    judged 1 "host n1" "" --from a
}

@test "a host whose links are slow to different degrees is not singled out by a few of them" {
    make_up a 4 1 0 'slow(joins("n0"; "n1"); 0.4) | slow(joins("n0"; "n2"); 0.12) | slow(touches("n3"); 0.7)
        | rank(.host == "n3"; .pcie_degraded = true)'
    judged 1 "GPU 0 (0000:10:00.0) of n3 host n0" n3 --from a
    make_up a 4 1 0 'slow(.from_host == "n0"; 0.4) | slow(.to_host == "n0"; 0.12)'
    judged 1 "host n0" n0 --from a
}

@test "a finding becomes undecided only where a retest has replaced samples of its ends" {
    make_up first 6 1 0 'slow([.from, .to] == [4, 5]; 0.5)'
    make_up elsewhere 3 1 0
    make_up retest 3 1 0 'rename(sub("n2"; "n4"))'
    judged 1 "link n4 GPU 0 -> n5 GPU 0" "" --from first --from elsewhere
    judged 5 "" "" --from first --from retest
    contains "$output" "link n4 GPU 0 -> n5 GPU 0 has too few samples to decide by"
}

@test "a port that receives slowly is not drained where other links show a bad path like it" {
    local into='slow(between_hosts and .to_host == "n1" and .to_place == 3; 0.25)'
    local path='.from_host == "n1" and .to_host == "n3" and .to_place == 3 and .from_place < 2'
    make_up a 4 4 0 "$into | slow($path; 0.6)"
    exits 1 accept --from a --drain drain
    same "$(cat drain)" n1
    make_up a 4 4 0 "$into | slow($path; 0.25)"
    exits 1 accept --from a --drain drain
    same "$(cat drain)" ""
    contains "$output" "NIC mlx5_3:1 of n1" "a part outside this host would explain that as well"
    make_up a 4 4 0 "$into | slow($path; 0.25) | again(between_hosts; \"retest\"; 3; .) |
        slow(.kind == \"link\" and between_hosts and .round % 4 == 0; 0.5)"
    exits 1 accept --from a --drain drain
    same "$(cat drain)" ""
    make_up a 4 3 0 'slow(between_hosts and .to_host == "n1" or ranks_are(0; 9); 0.25)'
    exits 1 accept --from a --drain drain
    same "$(cat drain)" n1
}

@test "too few CPUs make no retest look like a repair" {
    local crowd='rank(true; .crowded = true | .switch = "leaf")'
    make_up first 8 1 0 "$crowd | again(touches(\"n0\") | not; \"retest\"; 3; .) |
        slow(.kind == \"link\" and (touches(\"n0\") | not) and .from < .to; 0.75) | slow(touches(\"n0\"); 0.3)"
    make_up retest 4 1 0 "$crowd | slow(joins(\"n0\"; \"n1\"); 0.3)"
    exits 1 accept --from first --from retest
    contains "$output" "host n0"
}
