/* libjvm.h: what the dynamic linker knows of the JVM's library. */
#pragma once
#include "agent/protocol.h"

#include <stdbool.h>

typedef void AnyFunction(void);

bool libjvm_open(void);
bool libjvm_contains(uintptr_t address);
/* An exported one, or 0. */
uintptr_t libjvm_function(const char *name);
void libjvm_describe_tables(VmTables *tables);
/* From JDK 21 on this turns true when start-up is over. Before that it is true from the start. */
bool libjvm_reports_created(void);
