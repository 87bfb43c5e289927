/* tls.h: the server's certificate. Its files are read at each handshake, so a new one is picked up;
 * while the two do not match, as in mid-rotation, the old pair serves on. GnuTLS passes no context to
 * its callback, so there is one certificate in the process. Threads: any. */
#pragma once
#include <glib.h>
#include <gnutls/abstract.h>
#include <stdbool.h>

/* The paths must live as long as the server. */
bool tls_load(const char *cert_file, const char *key_file, GError **error);
gnutls_certificate_retrieve_function2 tls_provide_certificate;
