#!/usr/bin/env bats
# perftest accept --from, on made-up records in the shapes of real nodes and racks.
# shellcheck disable=SC2154,SC2016 # bats and the helpers set output and stderr; the filters are jq's

load helpers
load cases
load cluster
load made-up

STAGED='.staged = true | .transports = "cuda_copy,sysv" | .link = "pcie"'
OVER_NIC='.transports = "rc_mlx5" | .devices = "mlx5_\(.from_place):1" | route("network"; 18; 450; 48)'
# The two dies of a package have four links, some pairs two, and the others one or a relay.
MI250X='rank(true; .device = "MI250X" | .gpu_links = "xgmi" | .gpu_links_up = 7) |
    link(within_host; .transports = "rocm_ipc" | ([.from_place, .to_place] | map(. / 2 | floor)) as [$a, $b] |
        if $a == $b then route("xgmi"; 4; 200; 50) elif $a + $b == 3 then route("xgmi"; 2; 100; 49)
        else route("xgmi"; 1; 50; 37) | .latency_us *= 1 + .to_place / 8 end)'
MI300X='rank(true; .device = "MI300X" | .gpu_links = "xgmi" | .gpu_links_up = 7) |
    link(within_host; .transports = "rocm_ipc" | route("xgmi"; 1; 64; 48))'
PCIE='rank(true; del(.gpu_links, .gpu_links_up)) | link(within_host; route("pcie"; null; 28.8; 26))'
IS_BRIDGED='within_host and (.from_place / 2 | floor) == (.to_place / 2 | floor)'

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

@test "links that are all staged, crawl or leave the GPUs' own links do not pass" {
    local fault
    for fault in "link(within_host; $STAGED | .bytes_per_second /= 10)" 'link(between_hosts; .staged = true)' \
        'slow(true; 0.02)' "link(within_host; $OVER_NIC)"; do
        make_up a 4 4 0 "$fault"
        judged 1 cluster "" --from a
        judged 1 cluster "" --from a --min-bw 1B/s
    done
    contains "$output" "though the GPUs have links to each other"
}

@test "where nothing says that the hardware could do better, the verdict asks for a yardstick" {
    make_up a 4 4 0 'slow(true; 0.02) | no_ceiling'
    judged 5 "" "" --from a
    contains "$output" --min-bw-intra --min-bw-inter
    make_up a 4 4 0 "$PCIE | link(within_host; $STAGED)"
    judged 5 "" "" --from a
    judged 0 "" "" --from a --min-bw-intra 20GB/s
}

@test "nodes with unequal links pass, alone and together" {
    local hosts
    for hosts in 1 3; do
        make_up a "$hosts" 8 0 "$MI250X"
        judged 0 "" "" --from a
        make_up a "$hosts" 4 0 "$PCIE | link($IS_BRIDGED; route(\"nvlink\"; 12; 300; 250))"
        judged 0 "" "" --from a
        make_up a "$hosts" 6 0 "$PCIE | rank(true; .gpu_numa_node = (.place / 3 | floor)) |
            slow(within_host and (.from_place < 3) != (.to_place < 3); 0.83)"
        judged 0 "" "" --from a
    done
}

@test "dead bridges are named, and so is PCIe that is slow throughout" {
    make_up a 1 4 0 "$PCIE | link($IS_BRIDGED; route(\"nvlink\"; 12; 300; 26))"
    judged 1 "link n0 GPU 0 <-> n0 GPU 1 link n0 GPU 2 <-> n0 GPU 3" "" --from a
    make_up a 3 4 0 "$PCIE | link($IS_BRIDGED; route(\"nvlink\"; 12; 300; 26))"
    judged 1 cluster "" --from a
    contains "$(field '.findings[].text')" "NVLink x12"
    make_up a 1 4 0 "$PCIE | rank(true; .gpu_links = \"nvlink\" | .gpu_links_down = 12)"
    judged 1 "host n0" n0 --from a
    contains "$output" "0 of its 12"
    make_up a 1 6 0 "$PCIE | slow(true; 0.38)"
    judged 1 "host n0" n0 --from a
}

@test "one slow pair of a lone node is that link" {
    make_up a 1 8 0 "$MI300X | slow(ranks_are(2; 5); 0.05)"
    judged 1 "link n0 GPU 2 <-> n0 GPU 5" "" --from a
    make_up a 1 8 0 "$MI300X | slow(ranks_are(2; 5); 0.7)"
    judged 1 "link n0 GPU 2 <-> n0 GPU 5" "" --from a
}

@test "a GPU that says it is degraded is a finding, whatever it measures" {
    local change
    for change in '.gpu_links_up = 15 | .gpu_links_down = 3' '.pcie_under_load = "PCIe Gen1 x16"' \
        '.counters = {"0000:12:00.0/aer_dev_correctable": 500000}'; do
        make_up a 1 4 0 "rank(.rank == 2; $change)"
        judged 1 "GPU 2 (0000:12:00.0) of n0" n0 --from a
    done
    make_up a 1 4 0 'rank(true; .pcie_under_load = "PCIe Gen1 x16")'
    judged 1 "host n0" n0 --from a
    make_up a 3 2 0 'rank(.rank == 3; .counters = {"mlx5_1:1/aer_dev_correctable": 500000})'
    judged 1 "NIC mlx5_1:1 of n1" n1 --from a
}

@test "a limit hides no host that its peers or its ceiling show to be slow" {
    make_up a 4 4 0 'slow(within_host and touches("n2"); 50 / 375)'
    judged 1 "host n2" n2 --from a --min-bw 44GB/s
    make_up a 4 4 0 'slow(within_host and touches("n2"); 50 / 375) | no_ceiling'
    judged 1 "host n2" n2 --from a --min-bw 44GB/s
}

@test "rails of unequal rates pass, and so do two ports behind one PCIe link" {
    local uses_second='between_hosts and (.from_place == 1 or .to_place == 1)'
    local unequal="rank(true; .ports[1].gigabits = 200) | link($uses_second; route(\"network\"; null; 25; 24))"
    make_up a 4 2 0 "$unequal"
    judged 0 "" "" --from a
    make_up a 4 2 0 "$unequal | no_ceiling"
    judged 0 "" "" --from a --min-bw 20GB/s
    make_up a 4 2 0 "$unequal | slow(between_hosts and touches(\"n1\"; 0); 0.5)"
    judged 1 "NIC mlx5_0:1 of n1" n1 --from a
    make_up a 8 2 4 'rank(true; .ports[].pcie_bridge = "0000:01:00.0") | slow(.kind == "flow"; 0.5)'
    judged 0 "" "" --from a --oversubscription 1
}

@test "another version of UCX or model of GPU is a remark" {
    make_up a 6 2 0 'rank(.host == "n1"; .ucx_version = "1.18.1") | rank(.rank > 7; .device = "H200")'
    judged 0 "" "" --from a
    contains "$output" "1.18.1 on n1" "H200 on n[4-5]"
}

@test "compute ports that carried nothing leave the run undecided" {
    make_up a 3 2 0 'rank(true; .place as $own | .ports[$own].compute = true |
        .ports += [range(2) as $i | .ports[$i] | .name = "mlx5_\($i + 2):1"])'
    judged 5 "" "" --from a
    contains "$output" mlx5_2:1 mlx5_3:1
}

@test "a sister node is a baseline, by the positions of its GPUs" {
    make_up sister 1 8 0 "$MI250X | no_ceiling | rename(\"sister\")"
    make_up a 1 8 0 "$MI250X | no_ceiling"
    judged 0 "" "" --from a --baseline sister
    make_up a 1 8 0 "$MI250X | no_ceiling | slow(true; 0.7)"
    judged 1 "host n0" n0 --from a --baseline sister
}

@test "each of 62 narrow GPUs among 64 is named" {
    make_up a 8 8 0 'select(.kind == "rank" or .round < 3) |
        rank(.rank > 1; .pcie = "Gen5 x8" | .pcie_bytes_per_second /= 2 | .pcie_degraded = true)'
    judged 1 cluster "" --from a
    same "$(jq '[.findings[].text | scan("GPU [0-7] \\(0000:1.:00.0\\) of n[0-7]")] | unique | length' "$RECORDS")" 62
}
