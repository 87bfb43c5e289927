/* A JNI library that has a SIGPROF profiler of its own, a large frame, and sleeps that notice any signal. */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stddef.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { SPIN_ROUNDS = 3000000, SLEEP_MS = 5, LARGE_FRAME = 300 << 10 };

static volatile long signals_seen, sink;

static void count_signal(int signal)
{
    signals_seen += signal == SIGPROF;
}

__attribute__((noinline)) static void guest_leaf(void)
{
    for (long i = 0; i < SPIN_ROUNDS; i++)
        sink += i;
}

__attribute__((noinline)) static void guest_large_frame(void)
{
    volatile char room[LARGE_FRAME];
    room[0] = 1;
    guest_leaf();
    sink += room[0];
}

int Java_Hazards_guestWork(void)
{
    guest_leaf();
    guest_large_frame();
    return poll(NULL, 0, SLEEP_MS) < 0;
}

static long microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

__attribute__((noinline)) static void guest_read_zeros(long until)
{
    static char zeros[1 << 20];
    int fd = open("/dev/zero", O_RDONLY | O_CLOEXEC);
    while (microseconds() < until)
        sink += read(fd, zeros, sizeof zeros);
    close(fd);
}

/* Two milliseconds each in user code and in the kernel, and then a sleep. */
int Java_Hazards_guestBurst(void)
{
    long began = microseconds();
    guest_read_zeros(began + 2000);
    while (microseconds() < began + 4000)
        sink++;
    return poll(NULL, 0, 1) < 0;
}

/* The first call starts the profiler. */
long Java_Hazards_guestSignals(void)
{
    sigaction(SIGPROF, &(struct sigaction){ .sa_handler = count_signal, .sa_flags = SA_RESTART }, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){ { 0, 10000 }, { 0, 10000 } }, NULL);
    return signals_seen;
}
