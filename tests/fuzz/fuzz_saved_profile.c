/* The input is a pprof file for `sidelight report`, which may be zipped, or be several. */
#include "base/descriptor.h"
#include "exporters/readers/saved_bytes.h"
#include "saved_reports.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    auto_fd fd = memfd_create("saved", MFD_CLOEXEC);
    g_assert_true(descriptor_write_all(fd, data, size) && lseek(fd, 0, SEEK_SET) == 0);
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) plain = saved_bytes_read(fd, &error);
    g_assert_true(!plain != !error);
    if (plain)
        report_saved_file(g_bytes_get_data(plain, NULL), g_bytes_get_size(plain), NULL, (int)(size % 4));
    return 0;
}
