#include "session/identity.h"

#include "attach/application.h"
#include "base/attributes.h"
#include "base/descriptor.h"
#include "base/text.h"
#include "hotspot/vm_facts.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define SERVICE_NAME "service.name"
#define INSTANCE_ID "service.instance.id"
#ifdef __aarch64__
#define HOST_ARCHITECTURE "arm64"
#else
#define HOST_ARCHITECTURE "amd64"
#endif

char *identity_of_process(const Process *process)
{
    g_autoptr(GString) boot = descriptor_read_file(AT_FDCWD, "/proc/sys/kernel/random/boot_id", 64);
    uint64_t hash = text_hash(process->start_ticks, g_get_host_name(), strlen(g_get_host_name()));
    return g_strdup_printf("%d-%012" G_GINT64_MODIFIER "x", process->pid,
                           text_hash(hash, boot ? boot->str : "", boot ? boot->len : 0) >> 16);
}

enum { FILE_LIMIT = 1 << 16, ID_DIGITS = 64 };

/* Runtimes put the container's id into the cgroup's name. */
static void add_container(int proc, GArray *attributes)
{
    g_autoptr(GString) groups = descriptor_read_file(proc, "cgroup", FILE_LIMIT);
    for (const char *at = groups ? groups->str : ""; *at; at += MAX(strspn(at, "0123456789abcdef"), 1)) {
        g_autofree char *id = strspn(at, "0123456789abcdef") == ID_DIGITS ? g_strndup(at, ID_DIGITS) : NULL;
        attributes_set(attributes, "container.id", id);
    }
}

/* Where the link may not be read, as for another user's process, the kernel's name for the process has to do. */
static char *executable_name(int proc)
{
    char path[PATH_MAX] = "";
    if (readlinkat(proc, "exe", path, sizeof path - 1) < 0) {
        g_autoptr(GString) name = descriptor_read_file(proc, "comm", 64);
        return name ? text_from_java(name->str, strcspn(name->str, "\n")) : NULL;
    }
    return text_file_name(path);
}

static void add_pod(GArray *attributes)
{
    static const char *const keys[] = {
        "k8s.cluster.name", "k8s.node.name", "k8s.namespace.name", "k8s.deployment.name",
        "k8s.pod.name",     "k8s.pod.uid",   "k8s.container.name",
    };
    g_autofree char *namespace = descriptor_read_line("/var/run/secrets/kubernetes.io/serviceaccount/namespace", NULL);
    attributes_set(attributes, "k8s.namespace.name", namespace);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_autofree char *variable = g_strdelimit(g_ascii_strup(keys[i], -1), ".", '_');
        attributes_set(attributes, keys[i], g_getenv(variable));
    }
}

static void add_surroundings(GArray *attributes)
{
    attributes_set(attributes, "host.name", g_get_host_name());
    attributes_set(attributes, "host.arch", HOST_ARCHITECTURE);
    attributes_set(attributes, "os.type", "linux");
    add_pod(attributes);
}

/* In the order of rank that OpenTelemetry's Java SDK gives them. */
static void add_own_attributes(GArray *attributes, const Welcome *welcome, Memory *memory, const Layout *layout)
{
    g_autofree char *listed = vm_property(memory, layout, "otel.resource.attributes");
    g_autofree char *name = vm_property(memory, layout, "otel.service.name");
    attributes_parse(attributes, listed ? listed : welcome->otel_resource_attributes, true, NULL);
    attributes_set(attributes, SERVICE_NAME, welcome->otel_service_name);
    attributes_set(attributes, SERVICE_NAME, name);
}

Resource *identity_describe(const Settings *settings, const Process *process, const Launch *launch,
                            const Connection *connection, Memory *memory, const Layout *layout)
{
    Resource *resource = resource_create();
    resource->id = identity_of_process(process);
    resource->pid = process->pid;
    resource->name = g_strdup(launch->name);
    resource->java_version = layout ? vm_java_version(memory, layout) : NULL;

    GArray *attributes = resource->attributes;
    g_autofree char *stem = g_strndup(launch->name, launch->is_jar ? (size_t)(strrchr(launch->name, '.') - launch->name)
                                                                   : strlen(launch->name));
    attributes_set(attributes, SERVICE_NAME, *stem ? stem : launch->name);
    g_autofree char *application =
        connection ? application_name(launch, process, connection->descriptors[WELCOME_ROOT]) : NULL;
    attributes_set(attributes, SERVICE_NAME, application);
    add_surroundings(attributes);
    attributes_set(attributes, "process.runtime.version", resource->java_version);
    attributes_set(attributes, SERVICE_NAME, g_getenv("K8S_APP_NAME"));
    attributes_set(attributes, "service.version", g_getenv("K8S_APP_VERSION"));
    if (connection) {
        int proc = connection->descriptors[WELCOME_PROC];
        g_autofree char *executable = executable_name(proc);
        attributes_set(attributes, "process.executable.name", executable);
        attributes_set(attributes, "process.runtime.name", "HotSpot");
        add_container(proc, attributes);
        add_own_attributes(attributes, &connection->welcome, memory, layout);
    }
    attributes_set_all(attributes, settings->otel_attributes);
    attributes_set_all(attributes, settings->labels);
    attributes_set(attributes, SERVICE_NAME, settings->service_name);
    attributes_set(attributes, "service.version", settings->service_version);
    attributes_set(attributes, "service.namespace", settings->service_namespace);
    attributes_set(attributes, INSTANCE_ID, resource->id);
    resource->service_name = g_strdup(attributes_get(attributes, SERVICE_NAME));
    return resource;
}

GArray *identity_of_sidecar(const Settings *settings)
{
    GArray *attributes = attributes_create();
    add_surroundings(attributes);
    attributes_set_all(attributes, settings->otel_attributes);
    attributes_set_all(attributes, settings->labels);
    attributes_set(attributes, SERVICE_NAME, "sidelight");
    attributes_set(attributes, "service.version", SIDELIGHT_VERSION);
    Process self = { .pid = getpid(), .directory = -1 };
    process_open(&self, self.pid);
    g_autofree char *id = identity_of_process(&self);
    process_close(&self);
    attributes_set(attributes, INSTANCE_ID, id);
    return attributes;
}
