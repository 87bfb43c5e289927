#include "http/tls.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"

#include <string.h>

/* Longer than any handshake is allowed to take. */
#define RETIREMENT (5 * MINUTE)
enum { CHAIN_LIMIT = 16 };

typedef struct {
    gnutls_pcert_st chain[CHAIN_LIMIT];
    unsigned length;
    gnutls_privkey_t key;
    int64_t retired_at;
} Certificate;

static GMutex mutex;
static const char *certificate_path, *key_path;
static GQueue certificates; /* the newest first */
static uint64_t hash_of_files;

static void certificate_destroy(Certificate *certificate)
{
    for (unsigned i = 0; i < certificate->length; i++)
        gnutls_pcert_deinit(&certificate->chain[i]);
    gnutls_privkey_deinit(certificate->key);
    g_free(certificate);
}

static int import(Certificate *certificate, const gnutls_datum_t *chain, const gnutls_datum_t *key)
{
    /* Only this call checks that the two belong together. */
    gnutls_certificate_credentials_t check;
    int result = gnutls_certificate_allocate_credentials(&check);
    if (result < 0)
        return result;
    result = gnutls_certificate_set_x509_key_mem(check, chain, key, GNUTLS_X509_FMT_PEM);
    gnutls_certificate_free_credentials(check);
    if (result < 0 || (result = gnutls_privkey_init(&certificate->key)) < 0 ||
        (result = gnutls_privkey_import_x509_raw(certificate->key, key, GNUTLS_X509_FMT_PEM, NULL, 0)) < 0)
        return result;
    unsigned length = CHAIN_LIMIT;
    result = gnutls_pcert_list_import_x509_raw(certificate->chain, &length, chain, GNUTLS_X509_FMT_PEM, 0);
    certificate->length = result < 0 ? 0 : length;
    return result;
}

static bool refresh(GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_autofree char *chain = descriptor_read_text(certificate_path, &problem);
    g_autofree char *key = chain ? descriptor_read_text(key_path, &problem) : NULL;
    uint64_t hash = key ? text_hash(text_hash(0, chain, strlen(chain)), key, strlen(key)) : 1;
    if (hash == hash_of_files)
        return true;
    hash_of_files = hash;
    if (!key)
        return fail(error, "http.tls: %s", problem->message);
    Certificate *certificate = g_new0(Certificate, 1);
    int result = import(certificate, &(gnutls_datum_t){ (unsigned char *)chain, (unsigned)strlen(chain) },
                        &(gnutls_datum_t){ (unsigned char *)key, (unsigned)strlen(key) });
    if (result < 0) {
        certificate_destroy(certificate);
        return fail(error, "http.tls: %s and %s are not a PEM certificate and its key: %s", certificate_path, key_path,
                    gnutls_strerror(result));
    }
    if (certificates.head)
        ((Certificate *)certificates.head->data)->retired_at = clock_now();
    g_queue_push_head(&certificates, certificate);
    while (certificates.length > 1 && clock_now() - ((Certificate *)certificates.tail->data)->retired_at > RETIREMENT)
        certificate_destroy(g_queue_pop_tail(&certificates));
    return true;
}

bool tls_load(const char *cert_file, const char *key_file, GError **error)
{
    LOCK_SCOPE(&mutex);
    certificate_path = cert_file;
    key_path = key_file;
    hash_of_files = 0;
    return refresh(error);
}

int tls_provide_certificate(G_GNUC_UNUSED gnutls_session_t session, G_GNUC_UNUSED const gnutls_datum_t *authorities,
                            G_GNUC_UNUSED int authority_count, G_GNUC_UNUSED const gnutls_pk_algorithm_t *algorithms,
                            G_GNUC_UNUSED int algorithm_count, gnutls_pcert_st **chain, unsigned *length,
                            gnutls_privkey_t *key)
{
    LOCK_SCOPE(&mutex);
    g_autoptr(GError) error = NULL;
    if (!refresh(&error))
        log_write(LOG_WARN, "%s; the earlier certificate stays in use", error->message);
    Certificate *certificate = certificates.head->data;
    *chain = certificate->chain;
    *length = certificate->length;
    *key = certificate->key;
    return 0;
}
