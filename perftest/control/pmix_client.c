/* PMIx through dlopen. */
#include "control/pmix_client.h"

#include "base/text.h"
#include "config.h"

#include <stdlib.h>

bool pmix_is_present(void)
{
    return getenv("PMIX_NAMESPACE") && getenv("PMIX_RANK");
}

#ifdef HAVE_PMIX

#include <dlfcn.h>
#include <math.h>
#include <strings.h> /* pmix.h uses it without saying so */

#include <pmix.h>

#define LIBRARY "libpmix.so.2"
#define KEY "perftest.address"

static void *library;
static pmix_proc_t self;

#define CALL(function, ...) ((__typeof__(function) *)dlsym(library, #function))(__VA_ARGS__)

static bool check(pmix_status_t status, const char *action, struct error *error)
{
    return status == PMIX_SUCCESS || fail(error, STATUS_BROKEN, "PMIx cannot %s: %s", action,
                                          CALL(PMIx_Error_string, status));
}

static bool get(pmix_rank_t rank, const char *name, pmix_data_type_t type, pmix_value_t **value,
                struct error *error)
{
    pmix_proc_t owner = self;
    pmix_key_t key = "";
    owner.rank = rank;
    TEXT_COPY(key, name);
    if (!check(CALL(PMIx_Get, &owner, key, NULL, 0, value), "read what the job shares", error))
        return false;
    if ((*value)->type == type)
        return true;
    free(*value);
    return fail(error, STATUS_BROKEN, "PMIx gave %s in an unknown form", name);
}

bool pmix_start(unsigned *rank, unsigned *size, struct error *error)
{
    /* Global, since the library's own plugins expect to find its symbols. */
    library = dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        library = dlopen(PMIX_LIBRARY_DIR "/" LIBRARY, RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        return fail(error, STATUS_UNAVAILABLE,
                    "a PMIx launcher started perftest, but %s. Install PMIx, or use --rendezvous",
                    dlerror());
    pmix_value_t *value;
    if (!check(CALL(PMIx_Init, &self, NULL, 0), "reach the launcher", error)) {
        library = NULL;
        return false;
    }
    if (!get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32, &value, error))
        return false;
    *rank = self.rank;
    *size = value->data.uint32;
    free(value);
    return true;
}

bool pmix_broadcast(char *text, size_t size, double timeout, struct error *error)
{
    pmix_key_t key = KEY;
    pmix_value_t own = {.type = PMIX_STRING, .data.string = text}, *value;
    pmix_info_t directives[] = {
        {.key = PMIX_COLLECT_DATA, .value = {.type = PMIX_BOOL, .data.flag = true}},
        {.key = PMIX_TIMEOUT, .value = {.type = PMIX_INT, .data.integer = (int)ceil(timeout)}},
    };
    if (self.rank == 0 && !check(CALL(PMIx_Put, PMIX_GLOBAL, key, &own), "share an address", error))
        return false;
    if (!check(CALL(PMIx_Commit, ), "share an address", error) ||
        !check(CALL(PMIx_Fence, NULL, 0, directives, COUNT_OF(directives)), "gather all ranks",
               error) ||
        !get(0, KEY, PMIX_STRING, &value, error))
        return false;
    text_copy(text, size, value->data.string);
    free(value->data.string);
    free(value);
    return true;
}

void pmix_stop(void)
{
    if (library)
        CALL(PMIx_Finalize, NULL, 0);
    library = NULL;
}

#else

static bool refuse(struct error *error)
{
    return fail(error, STATUS_UNAVAILABLE,
                "a PMIx launcher started perftest, which was built without PMIx. Install its "
                "headers and rebuild, or use --rendezvous");
}

bool pmix_start(unsigned *rank, unsigned *size, struct error *error)
{
    *rank = *size = 0;
    return refuse(error);
}

bool pmix_broadcast(char *text, size_t size, double timeout, struct error *error)
{
    (void)timeout;
    text_copy(text, size, "");
    return refuse(error);
}

void pmix_stop(void)
{
}

#endif
