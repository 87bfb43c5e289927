#include "attach/library.h"
#include "cli/commands.h"

#include <stdio.h>

int command_agent(char **arguments)
{
    if (g_strv_length(arguments) != 1 || !*arguments[0] || *arguments[0] == '-')
        return command_fail(EXIT_USAGE, "usage: sidelight agent DIR");
    g_autoptr(GError) error = NULL;
    if (!library_install(arguments[0], &error))
        return command_fail(EXIT_FAILURE, error->message);
    g_autofree char *directory = g_canonicalize_filename(arguments[0], NULL);
    printf("-agentpath:%s/" LIBRARY_NAME "\n", directory);
    return EXIT_SUCCESS;
}
