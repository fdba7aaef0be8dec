/* The table of UCP's families of operations. */
#include "backend/ucp/backend.h"

#include <stdlib.h>

const struct protocol_family protocol_families[] = {
    {ALL_TAG, 0, UCP_FEATURE_TAG, protocol_choose_tags},
    {ONLY(STREAM), 0, UCP_FEATURE_STREAM, protocol_choose_streams},
    {ONLY(AM), 0, UCP_FEATURE_AM, protocol_choose_messages},
    {ALL_PUT | ALL_GET, 0, UCP_FEATURE_RMA, protocol_choose_one_sided},
    {ALL_ATOMIC, sizeof(uint32_t), UCP_FEATURE_AMO32, protocol_choose_one_sided},
    {ALL_ATOMIC, 0, UCP_FEATURE_AMO64, protocol_choose_one_sided},
};

const struct protocol_family *protocol_family_of(const struct spec *spec)
{
    for (size_t i = 0; i < PROTOCOL_FAMILY_COUNT; i++) {
        const struct protocol_family *family = &protocol_families[i];
        if (test_is(spec->test, family->operations) &&
            (family->size == 0 || family->size == spec->size.total))
            return family;
    }
    abort(); /* the table lacks an operation */
}
