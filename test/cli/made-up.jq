# The records of an acceptance run that never took place, and the faults to plant in them.
# Hosts are n0, n1 and so on. A rank has one GPU with 18 NVLinks, and the NIC mlx5_PLACE:1 of
# 400 Gb/s.

def between_hosts: .from_host != .to_host;
def within_host: .from_host == .to_host;
def ranks_are($a; $b): [.from, .to] | sort == [$a, $b];
def touches($host): .from_host == $host or .to_host == $host;
def touches($host; $place):
    (.from_host == $host and .from_place == $place) or (.to_host == $host and .to_place == $place);
def joins($a; $b): touches($a) and touches($b);
def host_number: ltrimstr("n") | tonumber;
def among_first($count): any(.from_host, .to_host; host_number < $count);
def leaves($hosts_each): [.from_host, .to_host | host_number / $hosts_each | floor];

def link(condition; change): if .kind != "rank" and condition then change else . end;
def rank(condition; change): if .kind == "rank" and condition then change else . end;
def slow(condition; $factor): link(condition; .bytes_per_second *= $factor);
def cut(condition):
    link(condition; .status = "failed" | .reason = "no route" | del(.bytes_per_second, .latency_us));
def no_ceiling: del(.ceiling);
# Gives a link another route, and a figure with the same noise. Both rates are in GB/s.
def route($kind; $width; $ceiling; $rate):
    .link = $kind | .link_width = $width | .ceiling = {bytes_per_second: ($ceiling * 1e9)} |
    .bytes_per_second = $rate * 1e9 * .noise;
# Follows a link's record with `$count` further samples that ran alone. `change` sees their `.take`.
def again(condition; $test; $count; change):
    ., (select(.kind == "link" and condition) | range($count) as $take |
        .kind = "retest" | .test = $test | .take = $take | del(.round) |
        .turn = 10000 + (.from * 100 + .to) * 40 + $take | change);
def rename(change): (.host, .from_host, .to_host | strings) |= change;

# Within 2% of 1, and the same for the same arguments.
def noise($from; $to; $seed):
    ($from * 12.9898 + $to * 78.233 + $seed | sin) * 43758.5453 | 0.98 + 0.04 * (. - floor);

def ends($from; $to; $each): {
    from: $from, from_host: "n\($from / $each | floor)", from_place: ($from % $each),
    to: $to, to_host: "n\($to / $each | floor)", to_place: ($to % $each)};

def measured($seed):
    noise(.from; .to; $seed) as $noise |
    . + {status: "ok", staged: false, verified: true, protocol: "zero-copy", noise: $noise,
         spec: {test: "tag_bw", size: 4194304, memory: ["cuda", "cuda"]}} +
    if between_hosts then
        {bytes_per_second: (48e9 * $noise), latency_us: (3 / $noise), transports: "rc_mlx5",
         link: "network", ceiling: {bytes_per_second: 50e9},
         devices: "mlx5_\(.from_place):1", to_devices: "mlx5_\(.to_place):1"}
    else
        {bytes_per_second: (375e9 * $noise), latency_us: (2 / $noise), transports: "cuda_ipc",
         link: "nvlink", link_width: 18, ceiling: {bytes_per_second: 450e9},
         devices: "cuda", to_devices: "cuda"}
    end;

# Makes each rank's own port a compute port, and gives it a loopback.
def compute_ports: rank(true; .ports[.place].compute = true);
def loopbacks:
    compute_ports | ., (select(.kind == "rank") |
        {kind: "flow", test: "loopback", turn: (5000 + .place), from: .rank, to: .rank,
         from_host: .host, to_host: .host, from_place: .place, to_place: .place} | measured(7) |
        .devices = "mlx5_\(.from_place):1" | .transports = "rc_mlx5" | route("network"; null; 50; 48));

def pcie: {pcie: "Gen5 x16", pcie_bytes_per_second: 63e9, pcie_degraded: false};

def ranks($hosts; $each):
    range($hosts * $each) |
    {kind: "rank", rank: ., host: "n\(. / $each | floor)", place: (. % $each),
     pci: "0000:1\(. % $each):00.0", nic: "mlx5_\(. % $each):1", crowded: false, status: "ok",
     ucx_version: "1.18.0", device: "H100", gpus: $each, counters: {}, seconds: 60,
     gpu_links: "nvlink", gpu_links_up: 18,
     ports: [range($each) |
             {name: "mlx5_\(.):1", rdma: true, down: false, named: false, gigabits: 400} + pcie]} +
    pcie;

# The pairs of a round are disjoint.
def links($hosts; $each; $seed):
    ($hosts * $each) as $count | range($count) as $from | range($count) as $to |
    select($from != $to) | (($from + $to) % $count + 1) as $round |
    {kind: "link", round: $round, turn: (2 * $round - if $from < $to then 1 else 0 end)} +
    ends($from; $to; $each) | measured($seed);

# Each leaf sends with all its ranks, and then receives, from partners spread over the other leaves.
def uplink_flows($hosts; $each; $hosts_each; $seed):
    ($hosts * $each) as $count | ($hosts_each * $each) as $size | ($count / $size) as $leaves |
    range($leaves) as $leaf | range(2) as $way | range($size) |
    [$leaf * $size + ., ($leaf + 1 + . % ($leaves - 1)) % $leaves * $size + .] |
    {kind: "flow", test: "uplink", leaf: $leaf, turn: (2 * ($count + $leaf) + $way + 1)} +
    ends(.[$way]; .[1 - $way]; $each) | measured($seed);

# With a `$hosts_each` of 0, no switches are known. `change` may drop records.
def run($hosts; $each; $hosts_each; $seed; change):
    [ranks($hosts; $each), links($hosts; $each; $seed),
     (select($hosts_each > 0) | uplink_flows($hosts; $each; $hosts_each; $seed)) |
     rank($hosts_each > 0; .switch = "leaf\(.host | host_number / $hosts_each | floor)") |
     change | del(.leaf, .noise, .take)] |
    (map(select(.kind == "link")) | length) as $planned |
    {format: 1, run: "run-\($seed)", time: "2026-01-01T00:00:\($seed + 10)Z",
     ranks: ($hosts * $each), planned: $planned} + .[];

def as_second_release: del(.link, .link_width, .gpu_links, .gpu_links_up) | link(within_host; no_ceiling);

def as_first_release:
    as_second_release | select(.kind != "flow") |
    del(.turn, .protocol, .devices, .to_devices, .staged, .ceiling, .ucx_version, .device, .gpus,
        .counters, .seconds, .ports, .switch, .pcie, .pcie_bytes_per_second, .pcie_degraded);

# Gives a verdict one class of link for each kind of yardstick.
def with_classes:
    def class($name; $count; $median; $worst; $yardstick; $figure; $bar):
        {class: $name, planned: $count, measured: $count, staged: 0, yardstick: $yardstick,
         median_bytes_per_second: ($median * 1e9), worst_bytes_per_second: ($worst * 1e9),
         worst_link: "n3 GPU 1 -> n2 GPU 1", yardstick_bytes_per_second: ($figure * 1e9),
         bar_bytes_per_second: ($bar * 1e9)};
    .classes = [
        class("NVLink x18 within hosts"; 8; 371; 365; "ceiling"; 450; 297),
        class("400 Gb/s network over rc_mlx5"; 48; 48.1; 23.9; "limit"; 40; 40) +
            {loaded_bytes_per_second: 31e9},
        class("all GPUs to all"; 4; 2400; 2350; "baseline"; 2410; 1928) + {planned: 5},
        class("network over tcp"; 2; 0.003; 0.002; "none"; 0; 0),
        class("shared memory"; 2; 12; 11; "not needed"; 0; 0)];
