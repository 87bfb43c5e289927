/* The input is a process's maps, a zero byte, and a library that is both in its memory and on its disk. */
#include "base/descriptor.h"
#include "unwind/modules.h"
#include "unwind/symbols.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BASE = 0x10000, IMAGE_BYTES = 1 << 15 };

static uint8_t image[IMAGE_BYTES];

static ssize_t read_image(G_GNUC_UNUSED void *context, void *to, size_t bytes, uint64_t address)
{
    if (address < BASE || address - BASE > IMAGE_BYTES || bytes > IMAGE_BYTES - (address - BASE))
        return -1;
    memcpy(to, image + (address - BASE), bytes);
    return (ssize_t)bytes;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t maps_bytes = strnlen((const char *)data, size),
           image_bytes = MIN(size - MIN(size, maps_bytes + 1), IMAGE_BYTES);
    memset(image, 0, sizeof image);
    memcpy(image, data + MIN(size, maps_bytes + 1), image_bytes);
    auto_fd maps = memfd_create("maps", 0);
    auto_fd root = open(g_getenv("SCRATCH"), O_PATH | O_DIRECTORY);
    auto_fd file = openat(root, "library.so", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    g_assert_true(descriptor_write_all(maps, data, maps_bytes) && descriptor_write_all(file, image, image_bytes));
    Memory *memory = memory_create(read_image, NULL);
    Modules *modules = modules_create(memory, maps);
    for (uint64_t pc = BASE + 0x1100; pc < BASE + 0x1400; pc += 0x40) {
        Module *module = modules_find(modules, pc);
        if (module && !module->symbols)
            module->symbols = symbols_create(memory, module, root);
        g_assert_true(!module || g_utf8_validate(symbols_frame(module->symbols, pc)->name, -1, NULL));
    }
    modules_destroy(modules);
    memory_destroy(memory);
    return 0;
}
