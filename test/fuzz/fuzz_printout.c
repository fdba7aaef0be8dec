/* Reads the input as each of UCX's descriptions of a path. */
#include "fuzz.h"

#include "backend/ucp/printout.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size), protocol[PROTOCOL_TEXT_MAX];
    struct path_report reports[2] = {0};
    printout_lanes(text, NULL, &reports[0].lanes);
    printout_lanes(text, "am", &reports[1].lanes);
    REQUIRE(reports[1].lanes.count <= reports[0].lanes.count);
    if (printout_range(text, "tag_send", size, protocol))
        REQUIRE(strlen(protocol) < size);
    if (printout_request(text, &reports[0]))
        REQUIRE(*reports[0].protocol && strlen(reports[0].protocol) < size);

    /* No text can make a rendezvous direct without the receiver's word. */
    struct spec spec = {.test = test_find("tag_bw"), .size.total = size};
    struct path path = {0};
    path_find(&spec, (bool[]){true, true}, 1, reports, &path);
    REQUIRE(path.staging != STAGING_DIRECT || !strstr(reports[0].protocol, "rendezvous") ||
            !reports[0].is_forecast);
    free(text);
    return 0;
}
