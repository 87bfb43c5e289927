/* application.h: the name of the application behind a launcher that many applications share, such as Spring Boot's
 * JarLauncher or Tomcat.
 * Threads: a JVM's, since it reads that JVM's files and may wait for them. It keeps no state.
 * Memory: as jvm_files.h says, with a class path of 1,024 entries. */
#pragma once
#include "attach/launch.h"

/* Valid UTF-8, which the caller frees. NULL if the launch's own name is the best that is known. */
char *application_name(const Launch *launch, const Process *process, int root);
