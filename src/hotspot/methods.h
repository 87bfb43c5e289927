/* methods.h: names and lines of Java methods, by the address of their Method. Class memory is reused, so an entry is
 * checked against the JVM when it is first used after methods_distrust(). What is returned stays valid until
 * methods_trim(). Ownership: it owns the methods and holds their frames. It borrows what it is created with. Threads:
 * the JVM's. Memory: trimming keeps at most 32,768 methods of about 400 bytes; the least recently used go first. Beside
 * those, it caches 256 KiB of class memory, or 4 MiB once it has many methods. */
#pragma once
#include "hotspot/layout.h"
#include "hotspot/unloading.h"
#include "model/frame.h"

enum { NO_BYTECODE = -1 };

typedef struct Methods Methods;
typedef struct Method Method;

Methods *methods_create(Memory *memory, const Layout *layout, Unloading *unloading);
void methods_destroy(Methods *methods);
void methods_trim(Methods *methods);
void methods_distrust(Methods *methods);
size_t methods_count(const Methods *methods);

/* NULL if no Method is there, or if one that is new to us may have taken the place of what the sample meant. */
Method *methods_find(Methods *methods, uint64_t address);
/* For a method that compiled code names. It is the sample's if that code is, which the caller must prove. */
Method *methods_find_compiled(Methods *methods, uint64_t address);

typedef struct {
    uint64_t methods; /* the address of the class's pointer to its methods, or 0 if it was not found */
    uint64_t offset;  /* in those */
} MethodPlace;

/* The address of one of the classes that the JVM itself keeps at hand, or 0. */
uint64_t methods_find_vm_class(const Methods *methods, const char *name);
/* Finds a method in one of those. */
MethodPlace methods_locate(const Methods *methods, const char *class_name, const char *name);

Range method_bytecodes(const Method *method);
const char *method_name(const Method *method);
Frame *method_frame(Method *method, int64_t bytecode_index, FrameKind kind);
