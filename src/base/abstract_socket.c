#include "base/abstract_socket.h"

#include "base/descriptor.h"

#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <sys/un.h>

enum { LISTING_LIMIT = 32 << 20 };

/* Returns the address's size, or 0, which bind() and connect() refuse, if the name is too long. */
static socklen_t make_address(struct sockaddr_un *address, const char *name)
{
    *address = (struct sockaddr_un){ .sun_family = AF_UNIX };
    size_t length = g_strlcpy(address->sun_path + 1, name, sizeof address->sun_path - 1);
    return length < sizeof address->sun_path - 1 ? (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length) : 0;
}

int abstract_socket_bind(const char *name)
{
    struct sockaddr_un address;
    socklen_t bytes = make_address(&address, name);
    auto_fd fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return bind(fd, (const struct sockaddr *)&address, bytes) == 0 ? descriptor_steal(&fd) : -1;
}

int abstract_socket_connect(const char *name, struct ucred *peer)
{
    struct sockaddr_un address;
    socklen_t bytes = make_address(&address, name);
    auto_fd fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connect(fd, (const struct sockaddr *)&address, bytes) != 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &(socklen_t){ sizeof *peer }) != 0)
        return -1;
    return descriptor_steal(&fd);
}

GStrv abstract_socket_list(const char *prefix)
{
    g_autoptr(GString) listing = descriptor_read_file(AT_FDCWD, "/proc/thread-self/net/unix", LISTING_LIMIT);
    g_autofree char *start = g_strconcat(" @", prefix, NULL);
    GPtrArray *names = g_ptr_array_new();
    for (const char *at = listing ? listing->str : ""; (at = strstr(at, start));) {
        at += strlen(" @");
        g_autofree char *name = g_strndup(at, strcspn(at, "\n"));
        if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            g_ptr_array_add(names, g_steal_pointer(&name));
    }
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, FALSE);
}
