/* The workarounds, as they are when built against the headers of UCX 1.99. */
#include "unit.h"

#include <string.h>
#include <ucp/api/ucp.h>
#include <uct/api/uct.h>

#undef UCT_VERNO_MINOR
#undef UCT_API
#define UCT_VERNO_MINOR 99
#define UCT_API UCT_VERSION(1, 99)
#include "backend/ucx/compat.c" /* NOLINT(bugprone-suspicious-include): it must see that version */

static unsigned library_minor;

void ucp_get_version(unsigned *major_version, unsigned *minor_version, unsigned *release_number)
{
    *major_version = 1;
    *minor_version = library_minor;
    *release_number = 0;
}

ucs_status_t uct_md_mkey_pack(uct_md_h md, uct_mem_h memh, void *rkey_buffer)
{
    (void)md;
    (void)memh;
    (void)rkey_buffer;
    return UCS_ERR_IO_ERROR;
}

static void an_untested_library_is_used_only_with_its_own_headers(void **state)
{
    (void)state;
    struct error error = {STATUS_OK, ""};
    library_minor = 99;
    assert_true(compat_check_uct_layout(&error));
    assert_int_equal(compat_callback_size(), sizeof(ucs_callbackq_elem_t));
    library_minor = 100;
    assert_false(compat_check_uct_layout(&error));
    library_minor = 22;
    assert_false(compat_check_uct_layout(&error));
    assert_int_equal(error.status, STATUS_UNAVAILABLE);
}

/* The unpublished call would crash on these arguments. */
static void an_untested_library_gets_only_public_calls(void **state)
{
    (void)state;
    struct error error = {STATUS_OK, ""};
    library_minor = 99;
    assert_false(compat_pack_key("cuda_ipc", NULL, NULL, NULL, 0, NULL, &error));
    assert_int_equal(error.status, STATUS_UNAVAILABLE);
    assert_non_null(strstr(error.text, "--require-transport cuda_ipc"));
}

int main(void)
{
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(an_untested_library_is_used_only_with_its_own_headers),
        cmocka_unit_test(an_untested_library_gets_only_public_calls),
    };
    return cmocka_run_group_tests(cases, NULL, NULL);
}
