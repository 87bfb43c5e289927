#include "agent/core/libjvm.h"

#include "agent/core/state.h"

#include <dlfcn.h>
#include <stdio.h>

static void *library, *library_base;

bool libjvm_open(void)
{
    Dl_info info;
    if (!dladdr((void *)(uintptr_t)(*agent.vm)->GetEnv, &info))
        return false;
    library_base = info.dli_fbase;
    library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    return library != NULL;
}

bool libjvm_contains(uintptr_t address)
{
    Dl_info info;
    return dladdr((void *)address, &info) && info.dli_fbase == library_base;
}

uintptr_t libjvm_function(const char *name)
{
    return (uintptr_t)dlsym(library, name);
}

static uint64_t exported_word(const char *table, const char *suffix)
{
    char name[96];
    (void)snprintf(name, sizeof name, "gHotSpotVM%s%s", table, suffix);
    const uint64_t *word = dlsym(library, name);
    return word ? *word : 0;
}

static VmTable describe(const char *table, const char *name_column, const char *value_column)
{
    return (VmTable){
        .entries = exported_word(table, "s"),
        .stride = exported_word(table, "EntryArrayStride"),
        .type_name = exported_word(table, name_column),
        .value = exported_word(table, value_column),
    };
}

void libjvm_describe_tables(VmTables *tables)
{
    tables->fields = describe("Struct", "EntryTypeNameOffset", "EntryOffsetOffset");
    tables->fields.field_name = exported_word("Struct", "EntryFieldNameOffset");
    tables->fields.is_static = exported_word("Struct", "EntryIsStaticOffset");
    tables->fields.address = exported_word("Struct", "EntryAddressOffset");
    tables->types = describe("Type", "EntryTypeNameOffset", "EntrySizeOffset");
    tables->constants = describe("IntConstant", "EntryNameOffset", "EntryValueOffset");
}

bool libjvm_reports_created(void)
{
    typedef jint JNICALL ListFunction(JavaVM **, jsize, jsize *);
    ListFunction *list = (ListFunction *)(uintptr_t)dlsym(library, "JNI_GetCreatedJavaVMs");
    JavaVM *vm;
    jsize count = 0;
    return list && list(&vm, 1, &count) == JNI_OK && count > 0;
}
