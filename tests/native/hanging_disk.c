/* Preloaded, it keeps a write from reaching the disk for as long as there is a file named "hang". */
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

int fdatasync(int fildes)
{
    while (access("hang", F_OK) == 0) {
        close(open("hanging", O_CREAT | O_WRONLY | O_CLOEXEC, 0600));
        usleep(10000);
    }
    return (int)syscall(SYS_fdatasync, fildes);
}
