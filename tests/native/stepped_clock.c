/* Preloaded, it adds to the wall clock the seconds that the symlink at $CLOCK_OFFSET_LINK names. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    int result = (int)syscall(SYS_clock_gettime, clock_id, tp);
    const char *link = getenv("CLOCK_OFFSET_LINK");
    char seconds[32] = "";
    if (result == 0 && clock_id == CLOCK_REALTIME && link && readlink(link, seconds, sizeof seconds - 1) > 0)
        tp->tv_sec += strtol(seconds, NULL, 10);
    return result;
}
