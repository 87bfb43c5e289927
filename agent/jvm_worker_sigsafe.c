#include "jvm_worker.h"
#include "state.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

void jvm_worker_wake(void)
{
    agent.worker_wakes++;
    syscall(SYS_futex, &agent.worker_wakes, FUTEX_WAKE_PRIVATE, 1);
}
