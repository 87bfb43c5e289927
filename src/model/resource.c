#include "model/resource.h"

#include "base/attributes.h"

Resource *resource_create(void)
{
    Resource *resource = g_atomic_rc_box_new0(Resource);
    resource->attributes = attributes_create();
    return resource;
}

Resource *resource_hold(Resource *resource)
{
    return g_atomic_rc_box_acquire(resource);
}

static void clear_resource(void *data)
{
    Resource *resource = data;
    g_free(resource->id);
    g_free(resource->name);
    g_free(resource->service_name);
    g_free(resource->java_version);
    g_array_unref(resource->attributes);
}

void resource_release(Resource *resource)
{
    if (resource)
        g_atomic_rc_box_release_full(resource, clear_resource);
}

const char *resource_version(const Resource *resource)
{
    const char *version = attributes_get(resource->attributes, "service.version");
    return version ? version : "";
}
