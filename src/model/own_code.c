#include "model/own_code.h"

#include <glib.h>
#include <string.h>

static const char *const jdk_packages[] = { "java.", "javax.", "jdk.", "sun.", "com.sun.", NULL };

static const char *const library_packages[] = {
    "akka.",
    "brave.",
    "ch.qos.",
    "clojure.",
    "com.amazonaws.",
    "com.fasterxml.",
    "com.github.benmanes.",
    "com.google.",
    "com.mongodb.",
    "com.mysql.",
    "com.zaxxer.",
    "datadog.",
    "feign.",
    "groovy.",
    "io.github.resilience4j.",
    "io.grpc.",
    "io.lettuce.",
    "io.micrometer.",
    "io.micronaut.",
    "io.netty.",
    "io.opentelemetry.",
    "io.quarkus.",
    "io.reactivex.",
    "io.undertow.",
    "io.vertx.",
    "jakarta.",
    "kotlin.",
    "kotlinx.",
    "net.bytebuddy.",
    "okhttp3.",
    "okio.",
    "oracle.jdbc.",
    "org.apache.",
    "org.codehaus.",
    "org.eclipse.",
    "org.glassfish.",
    "org.h2.",
    "org.hibernate.",
    "org.jboss.",
    "org.jooq.",
    "org.postgresql.",
    "org.slf4j.",
    "org.springframework.",
    "org.xnio.",
    "reactor.",
    "redis.clients.",
    "scala.",
    "sidelight.",
    "software.amazon.",
    NULL,
};

static bool is_in_any(const char *name, const char *const *packages)
{
    for (; *packages; packages++)
        if (*name == **packages && g_str_has_prefix(name, *packages))
            return true;
    return false;
}

bool frame_is_of_jdk(const Frame *frame)
{
    return frame_is_java(frame) && is_in_any(frame->name, jdk_packages);
}

/* Lambdas' classes and proxies have two dollars in their names, and no source. */
static bool is_written_outside_jdk(const Frame *frame)
{
    return frame_is_java(frame) && !frame_is_of_jdk(frame) && !strstr(frame->name, "$$");
}

bool frame_is_own(const Frame *frame)
{
    return is_written_outside_jdk(frame) && !is_in_any(frame->name, library_packages);
}

StackId stack_to_code(StackId stack)
{
    StackId in_library = NO_STACK;
    for (StackId node = stack; node != NO_STACK; node = stack_caller(node)) {
        if (frame_is_own(stack_leaf(node)))
            return node;
        in_library = in_library == NO_STACK && is_written_outside_jdk(stack_leaf(node)) ? node : in_library;
    }
    bool has_class = stack_leaf(stack)->kind == FRAME_CLASS && stack_caller(stack) != NO_STACK;
    return in_library != NO_STACK ? in_library : has_class ? stack_caller(stack) : stack;
}
