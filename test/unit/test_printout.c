/* Reading paths out of UCX's descriptions of endpoints and requests. */
#include "unit.h"

#include "backend/ucp/printout.h"

static const char endpoint[] =
    "#\n# UCP endpoint\n#\n#               peer: node1:4711\n"
    "#                 lane[0]:  2:sysv/memory.0 md[2]  -> md[2]/sysv/sysdev[255] amo#0 am "
    "am_bw#0\n"
    "#                 lane[1]:  5:rc_mlx5/mlx5_0:1.0 md[4] -> md[4]/ib/sysdev[3] rma_bw#0 "
    "am_bw#1\n"
    "#                 lane[2]:  5:rc_mlx5/mlx5_0:1.1 md[4] -> md[4]/ib/sysdev[3] rma_bw#1\n"
    "#                 lane[3]:  1:tcp/eth0.100.0 md[1] -> md[1]/tcp/sysdev[255] keepalive\n"
    "#                 lane[4]: cm rdmacm\n#\n"
    "#                tag_send: 0..<egr/short>..93..<egr/bcopy>..8256..<rndv>..(inf)\n"
    "#            tag_send_nbr: 0..<egr/short>..93..<egr/bcopy>..262144..<rndv>..(inf)\n";

static void expect_transports(const struct transports *transports, const char *expected)
{
    char text[256];
    transports_join(transports, NAME_WHOLE, " ", text, sizeof text);
    assert_string_equal(text, expected);
}

static void lanes_are_picked_by_their_whole_role(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {NULL, "sysv/memory rc_mlx5/mlx5_0:1 tcp/eth0.100"},
        {"am", "sysv/memory"},
        {"am_bw", "sysv/memory rc_mlx5/mlx5_0:1"},
        {"rma_bw", "rc_mlx5/mlx5_0:1"},
        {"rma", ""},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct lanes lanes = {0};
        struct transports transports = {0};
        printout_lanes(endpoint, rows[i][0], &lanes);
        for (size_t lane = 0; lane < lanes.count; lane++)
            transports_add(&transports, lanes.items[lane].transport);
        expect_transports(&transports, rows[i][1]);
    }
}

static void a_range_starts_at_its_threshold(void **state)
{
    (void)state;
    static const struct {
        const char *label;
        uint64_t size;
        const char *protocol;
    } rows[] = {
        {"tag_send", 0, "egr/short"},        {"tag_send", 92, "egr/short"},
        {"tag_send", 93, "egr/bcopy"},       {"tag_send", 8255, "egr/bcopy"},
        {"tag_send", 8256, "rndv"},          {"tag_send", UINT64_MAX, "rndv"},
        {"tag_send_nbr", 8256, "egr/bcopy"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        char protocol[PROTOCOL_TEXT_MAX];
        assert_true(printout_range(endpoint, rows[i].label, rows[i].size, protocol));
        assert_string_equal(protocol, rows[i].protocol);
    }
}

static void a_request_names_its_protocol_and_every_transport(void **state)
{
    (void)state;
    static const char *const rows[][3] = {
        {"{proto} put(multi) from host memory length 8 short sysv/memory 688.0 MB/s 0.01 us",
         "short", "sysv/memory"},
        {"{proto} tag_send from rocm/GPU0 length 1048576 rendezvous zero-copy read from remote "
         "rocm_ipc/rocm_ipc 9000.0 MB/s 111.00 us",
         "rendezvous zero-copy read from remote", "rocm_ipc/rocm_ipc"},
        {"{proto} put from host memory length 65536 zero-copy 50% on rc_mlx5/mlx5_0:1/path0 and "
         "50% on rc_mlx5/mlx5_1:1/path1 20000.0 MB/s 3.00 us",
         "zero-copy", "rc_mlx5/mlx5_0:1 rc_mlx5/mlx5_1:1"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct path_report report = {0};
        assert_true(printout_request(rows[i][0], &report));
        assert_string_equal(report.protocol, rows[i][1]);
        expect_transports(&report.described, rows[i][2]);
    }
}

static void what_cannot_be_read_is_not_guessed(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "",
        "<no debug info>",
        "# lane[0]:",
        "# tag_send: 0..<egr/sh",
        "# tag_send: 9..<rndv>..(inf)",
        "{proto} put length 8 short sysv/mem",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct path_report report = {0};
        printout_lanes(texts[i], NULL, &report.lanes);
        assert_false(printout_range(texts[i], "tag_send", 8, report.protocol));
        assert_false(printout_request(texts[i], &report));
        assert_int_equal(report.lanes.count + report.described.count, 0);
    }
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(lanes_are_picked_by_their_whole_role),
        cmocka_unit_test(a_range_starts_at_its_threshold),
        cmocka_unit_test(a_request_names_its_protocol_and_every_transport),
        cmocka_unit_test(what_cannot_be_read_is_not_guessed),
    };
    return cmocka_run_group_tests(cases, NULL, NULL);
}
