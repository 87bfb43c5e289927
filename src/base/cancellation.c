#include "base/cancellation.h"

#include "base/clock.h"

#include <glib.h>
#include <poll.h>

bool cancellation_await(Cancellation cancellation, int fd, int64_t deadline)
{
    struct pollfd waited[] = { { fd, POLLIN, 0 },
                               { cancellation.socket, POLLRDHUP, 0 },
                               { cancellation.stop_fd, POLLIN, 0 } };
    while (poll(waited, G_N_ELEMENTS(waited), clock_milliseconds_until(deadline)) <= 0 && clock_now() < deadline)
        continue;
    return waited[0].revents || !(waited[1].revents || waited[2].revents);
}
