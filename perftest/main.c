/* The program's start and end: the one place that decides the exit status. */
#include "base/clock.h"
#include "base/fields.h"
#include "base/process.h"
#include "cli/command.h"
#include "output/stdout.h"

/* The loader calls these before it starts any library. */
__attribute__((section(".preinit_array"),
               used)) static void (*run_first)(void) = process_hold_signals;

int main(int argc, char **argv)
{
    struct error error;
    if (!output_init(&error))
        return status_exit_code(command_failed(&error));
    clock_init();
    fields_init();
    process_catch_signals();

    enum status status = command_dispatch(argc, argv);
    process_die_if_interrupted();
    return status_exit_code(status);
}
