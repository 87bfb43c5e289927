/* http_status.h: the statuses that the routes give and the commands expect. */
#pragma once
#include "base/error.h"

#define HTTP_ERROR ERROR_DOMAIN("http")

enum {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_BAD_METHOD = 405,
    HTTP_CONFLICT = 409,
    HTTP_TOO_MANY = 429,
    HTTP_UNAVAILABLE = 503,
};
