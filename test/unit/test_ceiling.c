/* Ceilings and counters of made-up nodes. The expected figures are worked out by hand from
 * docs/explain.md. */
#include "sysfs.h"

#include "accept/judge/judge.h"
#include "base/alloc.h"
#include "base/text.h"
#include "hardware/ceiling.h"
#include "hardware/inventory.h"

#include <math.h>

/* A root port, a switch's upper port, and then its lower ports with a device each. */
#define ROOT "0000:00:01.0"
#define SWITCH ROOT "/0000:01:00.0"
#define NIC0 SWITCH "/0000:02:00.0/0000:03:00.0"
#define NIC1 SWITCH "/0000:02:01.0/0000:04:00.0"
#define GPU SWITCH "/0000:02:02.0/0000:05:00.0"
#define NDR "400 Gb/sec (4X NDR)"
#define NDR_GB 49.68
#define GEN5_X16_GB 57.61

static struct ceiling ceiling;

static int make_healthy_node(void **state)
{
    static const char *const chains[] = {
        ROOT, SWITCH, SWITCH "/0000:02:00.0", SWITCH "/0000:02:01.0", SWITCH "/0000:02:02.0", NIC0,
        NIC1, GPU};
    (void)state;
    make_root();
    for (size_t i = 0; i < COUNT_OF(chains); i++)
        gen5(chains[i], "16");
    port("mlx5_0", NIC0, "InfiniBand", NDR);
    port("mlx5_1", NIC1, "InfiniBand", NDR);
    return 0;
}

static void find(size_t rail_count, struct side_path path, bool loops_back)
{
    struct rail rails[] = {{.loops_back = loops_back}, {.loops_back = loops_back}};
    assert_true(nic_read("mlx5_0:1", &rails[0].nic) && nic_read("mlx5_1:1", &rails[1].nic));
    path.rails = rails;
    path.rail_count = rail_count;
    ceiling_find(&path, &ceiling);
}

static const struct side_path host = {0}, direct = {.gpu = "0000:05:00.0", .gpu_under_load = true};

static void is(double gigabytes, bool degraded, const char *words)
{
    char text[512];
    TEXT_FORMAT(text, "%s %s", ceiling.device, ceiling.state);
    assert_string_equal(text, words);
    assert_int_equal(ceiling.degraded, degraded);
    if (fabs(ceiling.bytes_per_second / 1e9 - gigabytes) > 0.02)
        fail_msg("%g GB/s, not %g", ceiling.bytes_per_second / 1e9, gigabytes);
}

static void the_port_limits_a_healthy_node(void **state)
{
    (void)state;
    find(1, direct, false);
    is(NDR_GB, false, "mlx5_0:1 runs at 400 Gb/s (4X NDR)");
    port("mlx5_0", NIC0, "InfiniBand", "200 Gb/sec (2X NDR)");
    find(1, direct, false);
    is(NDR_GB / 2, false, "mlx5_0:1 runs at 200 Gb/s (2X NDR)");
}

static void encodings_and_headers_are_allowed_for(void **state)
{
    (void)state;
    port("mlx5_0", NIC0, "InfiniBand", "40 Gb/sec (4X QDR)");
    find(1, host, false);
    is(3.975, false, "mlx5_0:1 runs at 40 Gb/s (4X QDR)");
    port("mlx5_0", NIC0, "Ethernet", "40 Gb/sec (4X QDR)");
    put("class/infiniband/mlx5_0", "ports/1/gid_attrs/ndevs/0", "eth2");
    put("class/net/eth2", "mtu", "1500");
    find(1, host, false);
    is(5.0 * 1024 / 1106, false, "mlx5_0:1 runs at 40 Gb/s");
}

static void a_narrow_hop_counts_only_where_it_is_crossed(void **state)
{
    (void)state;
    gen5(SWITCH, "8");
    find(1, host, false);
    is(GEN5_X16_GB / 2, true,
       "mlx5_0 runs at PCIe Gen5 x8 at the inner hop below " ROOT ", and could do x16");
    find(1, direct, false);
    is(NDR_GB, false, "mlx5_0:1 runs at 400 Gb/s (4X NDR)");
}

static void a_fast_card_in_a_slow_slot_is_healthy(void **state)
{
    (void)state;
    function(SWITCH "/0000:02:00.0", "16.0 GT/s PCIe", "16", "16.0 GT/s PCIe");
    function(NIC0, "16.0 GT/s PCIe", "16", "32.0 GT/s PCIe");
    find(1, host, false);
    is(GEN5_X16_GB / 2, false, "mlx5_0 runs at PCIe Gen4 x16");
}

static void rails_add_up_until_a_hop_that_they_share(void **state)
{
    (void)state;
    find(2, host, false);
    is(GEN5_X16_GB, false, "mlx5_0 runs at PCIe Gen5 x16 at the inner hop below " ROOT);
    find(2, direct, false);
    is(GEN5_X16_GB, false, "GPU 0000:05:00.0 runs at PCIe Gen5 x16");
    gen5(NIC1, "1");
    find(2, host, false);
    is(NDR_GB + GEN5_X16_GB / 16, true,
       "mlx5_1 runs at PCIe Gen5 x1, and could do x16, as one of 2 rails");
}

static void two_ports_of_a_card_share_its_link(void **state)
{
    (void)state;
    gen5(SWITCH "/0000:02:00.0/0000:03:00.1", "8");
    gen5(NIC0, "8");
    port("mlx5_1", SWITCH "/0000:02:00.0/0000:03:00.1", "InfiniBand", NDR);
    find(2, host, false);
    is(GEN5_X16_GB / 2, true, "mlx5_0 runs at PCIe Gen5 x8, and could do x16");
}

static void an_idle_gpu_is_not_blamed(void **state)
{
    (void)state;
    function(GPU, "2.5 GT/s PCIe", "16", "32.0 GT/s PCIe");
    find(0, (struct side_path){.gpu = "0000:05:00.3"}, false);
    is(GEN5_X16_GB, false,
       "GPU 0000:05:00.0 can do PCIe Gen5 x16, but read Gen1 x16 while perhaps idle; send large "
       "messages for 1 s to be sure");
    find(0, direct, false);
    is(3.657, true, "GPU 0000:05:00.0 runs at PCIe Gen1 x16, and could do Gen5");
}

#define AMD_UPPER SWITCH "/0000:02:02.0/0000:06:00.0"
#define AMD_LOWER AMD_UPPER "/0000:07:00.0"
#define AMD_GPU AMD_LOWER "/0000:08:00.0"

static void the_bridges_on_an_amd_card_are_part_of_it(void **state)
{
    const struct side_path path = {.gpu = "0000:08:00.0", .gpu_under_load = true};
    (void)state;
    gen5(AMD_UPPER, "8");
    gen5(AMD_LOWER, "16");
    gen5(AMD_GPU, "16");
    put("devices/pci0000:00/" AMD_GPU, "vendor", "0x1002");
    find(0, path, false);
    is(GEN5_X16_GB / 2, true,
       "GPU 0000:08:00.0 runs at PCIe Gen5 x8 at the inner hop below 0000:02:02.0, and could do "
       "x16");

    put("devices/pci0000:00/" AMD_UPPER, "vendor", "0x1002");
    put("devices/pci0000:00/" AMD_LOWER, "vendor", "0x1002");
    find(0, path, false);
    is(GEN5_X16_GB / 2, true, "GPU 0000:08:00.0 runs at PCIe Gen5 x8, and could do x16");
    put("devices/pci0000:00/" AMD_UPPER, "vendor", "0x1022");
    put("devices/pci0000:00/" AMD_LOWER, "vendor", "0x1022");
    find(0, path, false);
    is(GEN5_X16_GB / 2, true, "GPU 0000:08:00.0 runs at PCIe Gen5 x8, and could do x16");
    gen5(SWITCH, "4");
    find(0, path, false);
    is(GEN5_X16_GB / 4, true,
       "GPU 0000:08:00.0 runs at PCIe Gen5 x4 at the inner hop below " ROOT ", and could do x16");
}

static void a_virtual_machine_is_read_for_what_is_real(void **state)
{
    (void)state;
    function(SWITCH, "2.5 GT/s PCIe", "1", "2.5 GT/s PCIe");
    put("devices/pci0000:00/" SWITCH, "max_link_width", "1");
    function(NIC0, "Unknown", "0", "Unknown");
    gen5(SWITCH "/0000:02:00.0", "8");
    find(1, host, false);
    is(GEN5_X16_GB / 2, true, "mlx5_0 runs at PCIe Gen5 x8, and could do x16");
}

static void traffic_within_a_port_is_not_held_to_its_rate(void **state)
{
    (void)state;
    find(1, host, true);
    is(GEN5_X16_GB, false, "mlx5_0 runs at PCIe Gen5 x16");
}

static void an_unknown_hop_is_left_out_and_an_unknown_rate_gives_no_ceiling(void **state)
{
    static const char *const rates[] = {"", "N/A", "-1", "nan", "1e999 Gb/sec"};
    (void)state;
    function(NIC0, "Unknown", "255", "Unknown");
    find(1, host, false);
    is(NDR_GB, false, "mlx5_0:1 runs at 400 Gb/s (4X NDR)");
    for (size_t i = 0; i < COUNT_OF(rates); i++) {
        port("mlx5_1", NIC1, "InfiniBand", rates[i]);
        find(2, direct, false);
        assert_true(ceiling.bytes_per_second == 0);
    }
    put("class/infiniband/mlx5_0", "parent", "eth0");
    find(1, direct, false);
    assert_true(ceiling.bytes_per_second == 0);
}

/* How many findings there are about a rank that sends through `nic`, if a counter that the rank
 * watches goes from the text `before` to `after`. */
static size_t count_findings(const char *nic, const char *folder, const char *file,
                             const char *before, const char *after)
{
    static struct inventory_report inventory;
    static struct watched_counters watched;
    static struct readings readings;
    struct cluster cluster;
    struct verdict verdict;
    inventory.port_count = watched.count = 0;
    put(folder, file, before);
    inventory_take_ports(&inventory, "mlx5_0:1,mlx5_1:1", &watched);
    put(folder, file, after);
    device_counters_read_rises(&watched, &readings);

    cluster_init(&cluster);
    cluster_reserve_ranks(&cluster, 1);
    struct rank *rank = cluster.ranks;
    *rank = (struct rank){.host = cluster_intern(&cluster, "n0"),
                          .nic = cluster_intern(&cluster, nic),
                          .counters = alloc_zeroed(readings.counter_count, sizeof *rank->counters),
                          .seconds = 60};
    FOR_EACH (const struct device_counter, counter, readings.counters, readings.counter_count)
        rank->counters[rank->counter_count++] =
            (struct counter_rise){cluster_intern(&cluster, counter->name), counter->rise, 0};
    judge_cluster(&cluster, &(struct criteria){.tolerances = {0.2, 1}}, &verdict);
    size_t count = verdict.finding_count;
    verdict_release(&verdict);
    cluster_release(&cluster);
    return count;
}

static void errors_of_a_cable_or_slot_blame_only_a_port_in_use(void **state)
{
    static const char cable[] = "class/infiniband/mlx5_0/ports/1/counters",
                      slot[] = "devices/pci0000:00/" NIC0;
    static const struct {
        const char *folder, *file, *before, *harmless, *faulty;
    } counters[] = {
        {cable, "link_downed", "1", "1", "2"},
        {cable, "link_error_recovery", "1", "1", "2"},
        {cable, "symbol_error", "1", "10", "11"},
        {cable, "port_rcv_errors", "1", "10", "11"},
        {slot, "aer_dev_correctable", "TOTAL_ERR_COR 1", "TOTAL_ERR_COR 10", "TOTAL_ERR_COR 11"},
    };
    (void)state;
    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        const char *folder = counters[i].folder, *file = counters[i].file,
                   *before = counters[i].before;
        assert_int_equal(count_findings("mlx5_0:1", folder, file, before, counters[i].faulty), 1);
        assert_int_equal(count_findings("mlx5_0:1", folder, file, before, counters[i].harmless), 0);
        assert_int_equal(count_findings("mlx5_1:1", folder, file, before, counters[i].faulty), 0);
    }
}

#define PORT0 "class/infiniband/mlx5_0/ports/1"

static void interface(const char *name, const char *speed, const char *state)
{
    char folder[PATH_MAX];
    TEXT_FORMAT(folder, "class/net/%s", name);
    put(folder, "mtu", "9000");
    put(folder, "speed", speed);
    put(folder, "operstate", state);
    put(folder, "carrier_changes", "1");
}

static void make_bond(void)
{
    port("mlx5_0", NIC0, "Ethernet", "100 Gb/sec (2X HDR)");
    put(PORT0, "gid_attrs/ndevs/0", "bond0");
    interface("bond0", "200000", "up");
    put("class/net/bond0", "bonding/slaves", "eth0 eth1");
    put("class/net/bond0", "bonding/mode", "802.3ad 4");
    interface("eth0", "100000", "up");
    interface("eth1", "100000", "up");
}

static void a_bond_carries_what_its_members_do(void **state)
{
    const double member = 12.5 * 4096 / 4178;
    struct rail tcp = {0};
    (void)state;
    make_bond();
    find(1, host, false);
    is(2 * member, false,
       "mlx5_0:1 runs at 200 Gb/s as a bond, where a connection takes one of two ports");
    put("class/net/bond0", "bonding/mode", "active-backup 1");
    find(1, host, false);
    is(member, false,
       "mlx5_0:1 runs at 100 Gb/s as a bond, where all traffic takes one of two ports");
    put("class/net/bond0", "bonding/mode", "802.3ad 4");

    /* Members on two cards are not held to the slot of either. */
    gen5(NIC0, "1");
    link_to_device("class/net/eth0", "device", NIC0);
    link_to_device("class/net/eth1", "device", NIC1);
    assert_true(nic_read("bond0", &tcp.nic));
    ceiling_find(&(struct side_path){.rails = &tcp, .rail_count = 1}, &ceiling);
    is(25.0 * 8960 / 9038, false,
       "bond0 runs at 200 Gb/s as a bond, where a connection takes one of two ports");

    gen5(NIC0, "16");
    interface("eth1", "-1", "down");
    find(1, host, false);
    is(member, true, "mlx5_0:1 runs at 100 Gb/s as a bond, with one of two ports up");

    /* A member that hides its speed is not down. */
    interface("eth1", "", "up");
    find(1, host, false);
    is(2 * member, false,
       "mlx5_0:1 runs at 200 Gb/s as a bond, where a connection takes one of two ports");
    put("class/net/bond0", "bonding/slaves", "hidden0 hidden1");
    find(1, host, false);
    is(2 * member, false,
       "mlx5_0:1 runs at 200 Gb/s as a bond, where a connection takes one of two ports");
}

/* Names the counters of mlx5_0:1 that show a fault once a file has changed, and the unwatched. */
static void shows(const char *folder, const char *file, const char *before, const char *after,
                  const char *expected)
{
    static struct watched_counters watched;
    static struct readings readings;
    struct nic nic;
    char names[256] = "";
    watched.count = 0;
    put(folder, file, before);
    assert_true(nic_read("mlx5_0:1", &nic));
    device_counters_watch_nic(&watched, &nic);
    put(folder, file, after);
    device_counters_read_rises(&watched, &readings);
    FOR_EACH (const struct device_counter, counter, readings.counters, readings.counter_count)
        if (counter->shows_fault || counter->unwatched)
            TEXT_APPEND(names, "%s%s ", counter->unwatched ? "unwatched " : "", counter->name);
    assert_string_equal(names, expected);
}

static void each_vendors_counters_are_watched_or_said_not_to_be(void **state)
{
    (void)state;
    shows(PORT0, "hw_counters/unheard_of", "0", "9", "unwatched mlx5_0:1 ");
    shows(PORT0, "hw_counters/to_retransmits", "0", "9", "mlx5_0:1/to_retransmits ");
    shows(PORT0, "hw_counters/rx_drops", "0", "9", "mlx5_0:1/rx_drops ");
    shows(PORT0, "hw_counters/tx_rdma_retx_pkts", "0", "9", "mlx5_0:1/tx_rdma_retx_pkts ");
    make_bond();
    shows("class/net/eth1", "carrier_changes", "1", "3", "mlx5_0:1/carrier_changes ");
    shows(PORT0, "counters/link_downed", "254", "254", "");
    shows(PORT0, "counters/link_downed", "255", "255", "unwatched mlx5_0:1/link_downed ");
}

static bool throttling_shows(uint64_t nanoseconds, double run_seconds)
{
    static struct readings readings;
    struct perftest_gpu_counters before = {1, {{"power_throttling", 7}}}, after = before;
    after.items->value += nanoseconds;
    readings.counter_count = 0;
    device_counters_add_gpu("0000:10:00.0", &before, &after, run_seconds, &readings);
    assert_int_equal(readings.counters->rise, nanoseconds);
    return readings.counters->shows_fault;
}

static void brief_throttling_is_no_fault(void **state)
{
    (void)state;
    assert_false(throttling_shows(100000000, 2));
    assert_false(throttling_shows(1000000, 0.002));
    assert_true(throttling_shows(300000000, 2));
}

#define ON_NODE(test) cmocka_unit_test_setup_teardown(test, make_healthy_node, remove_node)

int main(void)
{
    const struct CMUnitTest cases[] = {
        ON_NODE(the_port_limits_a_healthy_node),
        ON_NODE(encodings_and_headers_are_allowed_for),
        ON_NODE(a_narrow_hop_counts_only_where_it_is_crossed),
        ON_NODE(a_fast_card_in_a_slow_slot_is_healthy),
        ON_NODE(rails_add_up_until_a_hop_that_they_share),
        ON_NODE(two_ports_of_a_card_share_its_link),
        ON_NODE(an_idle_gpu_is_not_blamed),
        ON_NODE(the_bridges_on_an_amd_card_are_part_of_it),
        ON_NODE(a_virtual_machine_is_read_for_what_is_real),
        ON_NODE(traffic_within_a_port_is_not_held_to_its_rate),
        ON_NODE(an_unknown_hop_is_left_out_and_an_unknown_rate_gives_no_ceiling),
        ON_NODE(a_bond_carries_what_its_members_do),
        ON_NODE(each_vendors_counters_are_watched_or_said_not_to_be),
        cmocka_unit_test(brief_throttling_is_no_fault),
        ON_NODE(errors_of_a_cable_or_slot_blame_only_a_port_in_use),
    };
    return cmocka_run_group_tests(cases, NULL, NULL);
}
