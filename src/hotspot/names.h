/* names.h: class names as Java programmers write them, and the same in every run. The caller frees them. Pure
 * functions. */
#pragma once
#include <stddef.h>

/* From java/util/Map$Entry. Generated classes lose their counters, hashes and addresses. */
char *class_name_from_internal(const char *bytes, size_t length);
/* From Ljava/lang/String; or [[I. */
char *class_name_from_signature(const char *bytes, size_t length);
