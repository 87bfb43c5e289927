#include "agent/requests/reply.h"

#include "agent/protocol.h"

#include <stdlib.h>
#include <string.h>

void reply_append(Reply *reply, const void *data, size_t bytes)
{
    if (reply->too_large || bytes == 0)
        return;
    size_t needed = reply->length + bytes;
    if (needed > reply->capacity) {
        char *larger = needed <= AGENT_REQUEST_BYTE_LIMIT ? realloc(reply->data, 2 * needed) : NULL;
        reply->too_large = !larger;
        if (!larger)
            return;
        reply->data = larger;
        reply->capacity = 2 * needed;
    }
    memcpy(reply->data + reply->length, data, bytes);
    reply->length = needed;
}
