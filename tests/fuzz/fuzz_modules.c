/* The input is a process's maps, a zero byte, 32 KiB of a library that is both in its memory and on its disk, and
 * another file in its root. That is the library's debug file, by link and by build id, and also an application's jar.
 */
#include "attach/application.h"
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

static void write_file(int root, const char *path, const uint8_t *data, size_t bytes)
{
    auto_fd file = openat(root, path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    g_assert_true(descriptor_write_all(file, data, bytes));
}

/* Of the library in the seeds. */
static void link_build_id(int root)
{
    g_autofree char *directory = g_build_filename(g_getenv("SCRATCH"), "usr/lib/debug/.build-id/c0", NULL);
    g_mkdir_with_parents(directory, 0700);
    (void)!symlinkat("/other", root, "usr/lib/debug/.build-id/c0/ffee.debug");
}

static GString *read_nothing(G_GNUC_UNUSED const char *path, G_GNUC_UNUSED const void *context)
{
    return NULL;
}

static void name_application(int root)
{
    g_auto(GStrv) words = g_strsplit("java -cp /other org.springframework.boot.loader.JarLauncher", " ", -1);
    g_autoptr(Launch) launch = launch_parse(words, NULL, read_nothing, NULL);
    g_autofree char *name = application_name(launch, &(Process){ .directory = -1 }, root);
    g_assert_true(!name || g_utf8_validate(name, -1, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t maps_bytes = strnlen((const char *)data, size), image_at = MIN(size, maps_bytes + 1),
           image_bytes = MIN(size - image_at, IMAGE_BYTES);
    memset(image, 0, sizeof image);
    memcpy(image, data + image_at, image_bytes);
    auto_fd maps = memfd_create("maps", 0);
    g_assert_true(descriptor_write_all(maps, data, maps_bytes));
    auto_fd root = open(g_getenv("SCRATCH"), O_PATH | O_DIRECTORY);
    write_file(root, "library.so", image, image_bytes);
    write_file(root, "other", data + image_at + image_bytes, size - image_at - image_bytes);
    link_build_id(root);
    Memory *memory = memory_create(read_image, NULL);
    Modules *modules = modules_create(memory, maps);
    for (uint64_t pc = BASE + 0x1000; pc < BASE + 0x1400; pc += 0x10) {
        Module *module = modules_find(modules, pc);
        if (module && !module->symbols)
            module->symbols = symbols_create(memory, module, root);
        const Frame *frame = module ? symbols_frame(module->symbols, pc) : NULL;
        g_assert_true(!frame || (g_utf8_validate(frame->name, -1, NULL) && g_utf8_validate(frame->file, -1, NULL)));
    }
    modules_destroy(modules);
    memory_destroy(memory);
    name_application(root);
    return 0;
}
