/* Finds and loads memory modules. The type NAME or NAME-SOMETHING lives in NAME.so, in a folder
 * of PERFTEST_MODULE_PATH or in the installed one. */
#ifndef PERFTEST_MEMORY_LOADER_H
#define PERFTEST_MEMORY_LOADER_H

#include "base/error.h"
#include "module.h"

#include <jansson.h>
#include <limits.h>

/* These three load nothing, so a supervisor may call them. */

/* The install's module folder, which is found from where the program is now. It need not exist. */
void loader_module_folder(char folder[PATH_MAX]);
/* Fails for a name that is a mistake rather than a memory type which this machine lacks. */
bool loader_check_type_name(const char *type, struct error *error);
/* The names of the standard modules and of any others in the folders, as a new array. */
json_t *loader_module_names(void);

/* The module for `type`. It stays loaded. */
bool loader_load(const char *type, const struct perftest_module **module, struct error *error);

#endif
