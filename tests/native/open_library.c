/* Loads a library as a JVM loads an agent, but binds every symbol at once, and finds the named functions in it. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    void *library = count > 1 ? dlopen(arguments[1], RTLD_NOW) : NULL;
    for (int i = 2; library && i < count; i++)
        if (!dlsym(library, arguments[i]))
            library = NULL;
    puts(library ? "loaded" : dlerror());
    return !library;
}
