/* Finds and loads memory modules. The type NAME or NAME-SOMETHING lives in NAME.so, in a folder
 * of PERFTEST_MODULE_PATH or in the installed one. */
#ifndef PERFTEST_MEMORY_LOADER_H
#define PERFTEST_MEMORY_LOADER_H

#include "base/error.h"
#include "base/names.h"
#include "module.h"

#include <limits.h>

/* These four load nothing, so a supervisor may call them. */

void loader_program_path(char program[PATH_MAX]);
void loader_program_folder(char folder[PATH_MAX]);
/* The install's module folder, which is found from where the program is now. It need not exist. */
void loader_module_folder(char folder[PATH_MAX]);
/* Fails for a name that is a mistake rather than a memory type which this machine lacks. */
bool loader_check_type_name(const char *type, struct error *error);
/* Adds the names of the standard modules, and of any others in the folders. */
void loader_module_names(struct names *names);

/* Whether a module has an optional call. One that was built before that call is shorter. */
#define MODULE_HAS(module, call)                                                          \
    ((module)->size >= offsetof(struct perftest_module, call) + sizeof((module)->call) && \
     (module)->call)

/* The module for `type`. It stays loaded. */
bool loader_load(const char *type, const struct perftest_module **module, struct error *error);

#endif
