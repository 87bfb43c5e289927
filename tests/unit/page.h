/* page.h: the memory of a made-up JVM, which is one page. */
#pragma once
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

#define PAGE_ADDRESS (UINT64_C(1) << 32)
enum { PAGE_BYTES = 4096 };

static inline ssize_t read_page(void *page, void *to, size_t bytes, uint64_t address)
{
    if (address < PAGE_ADDRESS || address - PAGE_ADDRESS + bytes > PAGE_BYTES)
        return -1;
    memcpy(to, (const uint8_t *)page + (address - PAGE_ADDRESS), bytes);
    return (ssize_t)bytes;
}
