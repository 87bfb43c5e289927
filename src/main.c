/* The commands and the HTTP server know nothing of each other, and meet here. */
#include "cli/dispatch.h"
#include "http/server.h"

int main(int count, char **arguments)
{
    daemon_use_server(&http_server);
    return cli_dispatch(count, arguments);
}
