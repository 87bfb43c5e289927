/* saved_reports.h: what the fuzzers of `sidelight report` share. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Reads the bytes as a file, merges that with itself, compares it with itself, and writes it out in each format. */
void report_saved_file(const uint8_t *data, size_t size, const char *type_name, int column);
