/* The input is a flight recording for `sidelight report`. */
#include "base/text.h"
#include "saved_reports.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const types[] = { NULL, NULL, "wall", "allocs", "heap", "lock", "nativemem", "calls" };
    uint64_t choice = size ? text_hash(0, data, size) : 0;
    report_saved_file(data, size, types[choice % G_N_ELEMENTS(types)], (int)(choice >> 62));
    return 0;
}
