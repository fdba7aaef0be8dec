/* What each UCX release needs, and what is refused on one that is newer than any tested. */
#include "backend/ucx/compat.h"

#include "backend/ucx/resources.h"
#include "base/text.h"
#include "base/units.h"
#include "config.h"

#include <dlfcn.h>
#include <ucs/config/parser.h>

/* Raise this once the tests pass on a later 1.x release. */
#define NEWEST_TESTED_MINOR 22

static bool ucx_is_at_least(unsigned major, unsigned minor)
{
    unsigned own_major, own_minor, release;
    ucp_get_version(&own_major, &own_minor, &release);
    return own_major > major || (own_major == major && own_minor >= minor);
}

static bool library_is_untested(void)
{
    return ucx_is_at_least(1, NEWEST_TESTED_MINOR + 1);
}

static bool library_matches_headers(void)
{
    return ucx_is_at_least(UCT_VERNO_MAJOR, UCT_VERNO_MINOR) &&
           !ucx_is_at_least(UCT_VERNO_MAJOR, UCT_VERNO_MINOR + 1);
}

bool compat_check_uct_layout(struct error *error)
{
    bool headers_are_tested = UCT_API <= UCT_VERSION(1, NEWEST_TESTED_MINOR);
    return library_matches_headers() || (headers_are_tested && !library_is_untested()) ||
           fail(error, STATUS_UNAVAILABLE,
                "UCT tests depend on the layout of UCX's structs, which perftest knows only up to "
                "UCX 1.%d. It was built against UCX %d.%d and runs on %s; build it against that "
                "UCX's headers. UCP tests are not affected",
                NEWEST_TESTED_MINOR, UCT_VERNO_MAJOR, UCT_VERNO_MINOR, ucx_version());
}

/* The progress queue's entries lost their flags and id in the release that added one-shot
 * callbacks. */
size_t compat_callback_size(void)
{
    const size_t short_entry = 2 * sizeof(void *), long_entry = short_entry + 2 * sizeof(int);
    if (library_matches_headers())
        return sizeof(ucs_callbackq_elem_t);
    return dlsym(RTLD_DEFAULT, "ucs_callbackq_add_oneshot") ? short_entry : long_entry;
}

/* gdr_copy maps whole GPU pages. UCX 1.13 widens the range itself; later releases leave that to the
 * caller if they have no registration cache, and say so only through an unpublished call. */
ucs_status_t compat_register(const char *transport, uct_md_h md, void *address, size_t size,
                             unsigned flags, uct_mem_h *registration)
{
    const size_t page = text_equal(transport, "gdr_copy") ? 64 * KIB : 1;
    size_t before = (uintptr_t)address % page;
    return uct_md_mem_reg(md, (char *)address - before, (before + size + page - 1) / page * page,
                          flags, registration);
}

/* Since 1.16 a key is packed for an address, and the public call passes none, so cuda_ipc cannot
 * find the buffer. The call that does is exported, but its header is not installed, and its
 * parameters have changed before. */
bool compat_pack_key(const char *transport, uct_md_h md, uct_mem_h registration, void *address,
                     size_t size, void *key, struct error *error)
{
    typedef ucs_status_t pack_for_address(uct_md_h, uct_mem_h, void *address, size_t length,
                                          const void *parameters, void *key);
    static const uint64_t no_parameters[8] = {0};
    pack_for_address *pack = ucx_is_at_least(1, 16) && !library_is_untested()
                                 ? (pack_for_address *)dlsym(RTLD_DEFAULT, "uct_md_mkey_pack_v2")
                                 : NULL;
    ucs_status_t status = pack ? pack(md, registration, address, size, no_parameters, key)
                               : uct_md_mkey_pack(md, registration, key);
    if (status == UCS_OK)
        return true;
    error_set(error, library_is_untested() ? STATUS_UNAVAILABLE : STATUS_BROKEN,
              "%s cannot pack a memory key: %s", transport, ucs_status_string(status));
    if (library_is_untested())
        error_append(error,
                     ". It may need a call that UCX does not publish, which perftest makes only up "
                     "to UCX 1.%d, not on %s. Use a UCP test with --require-transport %s",
                     NEWEST_TESTED_MINOR, ucx_version(), transport);
    return false;
}

/* UCT_MD_FLAG_REG_DMABUF, which UCX 1.13's headers lack and its library never sets. */
bool compat_takes_dmabuf(const uct_md_attr_t *attributes)
{
    return attributes->cap.flags & UCS_BIT(10);
}

/* The call is public, but in libucm, which UCX links and we do not. */
bool compat_forget_registrations(void *address, size_t size, struct error *error)
{
    typedef void announce(void *, size_t);
    announce *unmapped = (announce *)dlsym(RTLD_DEFAULT, "ucm_vm_munmap");
    if (!unmapped)
        return fail(error, STATUS_UNAVAILABLE, "UCX %s cannot be made to forget a registration",
                    ucx_version());
    unmapped(address, size);
    return true;
}

bool compat_has_failover(void)
{
    return ucx_is_at_least(1, 22) || (HAVE_DECL_UCP_ERR_HANDLING_MODE_FAILOVER &&
                                      ucx_is_at_least(UCP_API_MAJOR, UCP_API_MINOR));
}

/* It is the next value of a public enum, which older headers lack. */
ucp_err_handling_mode_t compat_failover_mode(void)
{
    return (ucp_err_handling_mode_t)(UCP_ERR_HANDLING_MODE_PEER + 1);
}

bool compat_takes_rma_lists(void)
{
    return ucx_is_at_least(1, 16);
}

bool compat_has_sgl(void)
{
#ifdef ucp_dt_make_sgl
    return ucx_is_at_least(1, 22);
#else
    return false;
#endif
}

uint32_t compat_force_request(const struct spec *spec, ucp_request_param_t *parameters)
{
    /* With the flag, UCX sends an empty stream message, and some releases take a list for bytes. */
    if (test_is(spec->test, ONLY(STREAM)) || spec_is_scattered(spec, SEND))
        return 0;
    /* With the flag and no datatype, a put of UCX 1.16 delivers nothing. */
    uint32_t added =
        (UCP_OP_ATTR_FLAG_NO_IMM_CMPL | UCP_OP_ATTR_FIELD_DATATYPE) & ~parameters->op_attr_mask;
    if (added & UCP_OP_ATTR_FIELD_DATATYPE)
        parameters->datatype = ucp_dt_make_contig(1);
    parameters->op_attr_mask |= added;
    return added;
}

/* Later releases take a filter, and earlier ones ignore the extra argument. */
void compat_print_settings(FILE *stream, const char *prefix)
{
    typedef void printer(FILE *, const char *, ucs_config_print_flags_t, ucs_list_link_t *,
                         const char *filter);
    printer *volatile print = (printer *)(void (*)(void))ucs_config_parser_print_all_opts;
    print(stream, prefix, UCS_CONFIG_PRINT_CONFIG, &ucs_config_global_list, NULL);
}

/* The array has grown from release to release, and always ends with "unknown". */
const char *compat_memory_type_name(unsigned type)
{
    const char *const *names = dlsym(RTLD_DEFAULT, "ucs_memory_type_names");
    for (unsigned i = 0; names && names[i] && !text_equal(names[i], "unknown"); i++)
        if (i == type)
            return names[i];
    return NULL;
}
