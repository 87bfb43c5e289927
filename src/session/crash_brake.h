/* crash_brake.h: stops attaching to a program that has crashed twice in a row soon after attach.
 * Ownership: it copies the programs' names.
 * Threads: any. It has one mutex, and takes no other.
 * Memory: 1,024 programs. */
#pragma once
#include <stdbool.h>

typedef struct CrashBrake CrashBrake;

CrashBrake *crash_brake_create(void);
void crash_brake_destroy(CrashBrake *brake);
void crash_brake_note_end(CrashBrake *brake, const char *program, bool crashed_soon);
bool crash_brake_holds(CrashBrake *brake, const char *program);
void crash_brake_lift(CrashBrake *brake, const char *program);
