/* embedded.h: files that the build puts into the binary, with embed.sh. A zero byte follows each. */
#pragma once

#include <stdint.h>

#define EMBEDDED(name) extern const char(name)[], name##_end[]
#define EMBEDDED_BYTES(name) ((uintptr_t)name##_end - (uintptr_t)(name))
