/* tls.h: the server's certificate. Its files are read at each handshake, so a new one is picked up; while the two do
 * not match, as in mid-rotation, the old pair serves on. GnuTLS passes no context to its callback, so there is one
 * certificate in the process.
 * Ownership: it keeps the certificates for the life of the process.
 * Threads: any. It has one mutex, and takes no other.
 * Memory: the newest certificate, and those that were replaced within five minutes before it came. */
#pragma once
#include <glib.h>
#include <gnutls/abstract.h>
#include <stdbool.h>

/* The paths must live as long as the server. */
bool tls_load(const char *cert_file, const char *key_file, GError **error);
gnutls_certificate_retrieve_function2 tls_provide_certificate;
