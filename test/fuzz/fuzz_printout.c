/* Reads the input as each of UCX's descriptions of a path. */
#include "fuzz.h"

#include "engine/ucp/printout.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size), protocol[PROTOCOL_TEXT_MAX];
    json_t *transports = json_array();
    printout_lanes(text, NULL, transports);
    size_t lane_count = json_array_size(transports);
    printout_lanes(text, "am", transports);
    REQUIRE(json_array_size(transports) == lane_count);

    if (printout_range(text, "tag_send", size, protocol))
        REQUIRE(strlen(protocol) < size);
    if (printout_request(text, protocol, transports))
        REQUIRE(*protocol && strlen(protocol) < size);
    json_decref(transports);
    free(text);
    return 0;
}
