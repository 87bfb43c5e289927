/* brake.h: stops attaching to a program that has crashed twice in a row soon after attach. Threads: any. */
#pragma once
#include <stdbool.h>

typedef struct Brake Brake;

Brake *brake_create(void);
void brake_destroy(Brake *brake);
void brake_note_end(Brake *brake, const char *program, bool crashed_soon);
bool brake_holds(Brake *brake, const char *program);
void brake_lift(Brake *brake, const char *program);
