#include "daemon/listen.h"

#include "base/descriptor.h"
#include "base/error.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>

enum { BACKLOG = 512 };

static int listen_at(const struct addrinfo *address)
{
    auto_fd fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
    if (address->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){ 0 }, sizeof(int));
    return bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, BACKLOG) == 0 ? descriptor_steal(&fd)
                                                                                            : -1;
}

/* For every address, IPv6 comes first because it takes IPv4 too. For a name, IPv4 is what clients try. */
static int listen_at_first(const struct addrinfo *addresses, bool everywhere)
{
    for (int pass = 0; pass < 2; pass++) {
        for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
            bool preferred = (address->ai_family == AF_INET6) == everywhere;
            int fd = preferred == (pass == 0) ? listen_at(address) : -1;
            if (fd >= 0 || errno == EADDRINUSE)
                return fd;
        }
    }
    return -1;
}

bool listener_open(Listener *listener, const Settings *settings, GError **error)
{
    const char *host = settings->listen.host;
    char port[NI_MAXSERV];
    g_snprintf(port, sizeof port, "%u", settings->listen.port);
    struct addrinfo *addresses;
    int result = getaddrinfo(*host ? host : NULL, port,
                             &(struct addrinfo){ .ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM }, &addresses);
    if (result != 0)
        return fail(error, "listen: cannot resolve \"%s\": %s", host, gai_strerror(result));
    errno = 0;
    int fd = listen_at_first(addresses, !*host), cause = errno;
    freeaddrinfo(addresses);
    if (fd < 0)
        return fail(error, "listen: cannot listen on %s:%s: %s; choose another address with --listen", host, port,
                    g_strerror(cause));
    struct sockaddr_storage taken;
    socklen_t length = sizeof taken;
    if (getsockname(fd, (struct sockaddr *)&taken, &length) == 0)
        getnameinfo((struct sockaddr *)&taken, length, NULL, 0, port, sizeof port, NI_NUMERICSERV);
    bool bracketed = strchr(host, ':') != NULL;
    *listener =
        (Listener){ fd, g_strdup_printf("http%s://%s%s%s:%s", settings->http_cert_file ? "s" : "", bracketed ? "[" : "",
                                        *host ? host : g_get_host_name(), bracketed ? "]" : "", port) };
    return true;
}

/* One end of a socket, with IPv4 in its mapped form. All zero if it is not known. */
static struct in6_addr address_of(int socket, bool peer)
{
    union {
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } end = { .six = { 0 } };
    socklen_t length = sizeof end;
    if ((peer ? getpeername(socket, &end.any, &length) : getsockname(socket, &end.any, &length)) != 0)
        return in6addr_any;
    if (end.any.sa_family == AF_INET)
        return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), end.four.sin_addr.s_addr } };
    return end.six.sin6_addr;
}

bool socket_is_on_loopback(int socket)
{
    struct in6_addr own = address_of(socket, false);
    return IN6_IS_ADDR_LOOPBACK(&own) || (IN6_IS_ADDR_V4MAPPED(&own) && own.s6_addr[12] == IN_LOOPBACKNET);
}

static bool is_localhost(struct in6_addr address)
{
    return IN6_IS_ADDR_LOOPBACK(&address) ||
           (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr32[3] == htonl(INADDR_LOOPBACK));
}

bool socket_joins_localhost(int socket)
{
    return is_localhost(address_of(socket, false)) && is_localhost(address_of(socket, true));
}
