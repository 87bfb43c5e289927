#include "agent/core/frame_buffer.h"

#include "agent/core/system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

FrameBuffer frame_buffer = { .wake_fd = -1 };

static bool map_shared(int fd, uint64_t capacity)
{
    size_t bytes = CONTROL_BYTES + capacity;
    /* Allocated now, because a page fault in a handler could end in SIGBUS. */
    if (syscall(SYS_fallocate, fd, 0, (off_t)0, bytes) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return false;
    uint8_t *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, fd, 0);
    if (memory == MAP_FAILED)
        return false;
    frame_buffer.control = (FrameBufferControl *)memory;
    frame_buffer.cells = memory + CONTROL_BYTES;
    frame_buffer.capacity = capacity;
    frame_buffer.head = 0;
    for (uint64_t position = 0; position < capacity; position += CELL_BYTES)
        *(uint64_t *)(frame_buffer.cells + position) = position | CELL_FREE;
    return true;
}

int frame_buffer_create(uint64_t capacity)
{
    if (capacity < FRAME_BUFFER_MIN_BYTES || capacity > FRAME_BUFFER_MAX_BYTES) {
        errno = EINVAL;
        return -1;
    }
    int fd = (int)syscall(SYS_memfd_create, FRAME_BUFFER_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0)
        return -1;
    frame_buffer.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (frame_buffer.wake_fd >= 0 && map_shared(fd, capacity & ~CELL_STATE_MASK))
        return fd;
    int cause = errno;
    close(fd);
    frame_buffer_destroy();
    errno = cause;
    return -1;
}

void frame_buffer_destroy(void)
{
    if (frame_buffer.wake_fd >= 0)
        close(frame_buffer.wake_fd);
    if (frame_buffer.control)
        munmap(frame_buffer.control, CONTROL_BYTES + frame_buffer.capacity);
    frame_buffer.control = NULL;
    frame_buffer.wake_fd = -1;
}

void frame_buffer_flush(uint64_t timeout)
{
    FrameBufferControl *control = frame_buffer.control;
    uint64_t written = frame_buffer.head, deadline = now_sigsafe() + timeout;
    control->awaited_tail = written;
    control->awaiting = 1;
    frame_buffer_wake_reader_sigsafe();
    for (uint64_t now; control->awaiting && control->tail < written && (now = now_sigsafe()) < deadline;) {
        struct timespec left = to_timespec(deadline - now);
        syscall(SYS_futex, &control->awaiting, FUTEX_WAIT, 1, &left); /* not private: the sidecar wakes it */
    }
    control->awaiting = 0;
}

void frame_buffer_count_own_thread(Source source, uint64_t *counted)
{
    uint64_t used;
    if (!clock_read_sigsafe(CLOCK_THREAD_CPUTIME_ID, &used))
        return;
    frame_buffer.control->sources[source].nanoseconds += used - *counted;
    *counted = used;
}
