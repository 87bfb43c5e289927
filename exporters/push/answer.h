/* answer.h: what a backend's answer to an export means, by the rules of its protocol.
 * Ownership: an Answer owns its body and its texts; answer_clear() frees them.
 * Threads: any; it keeps no state.
 * Memory: the sender bounds the body, and a result quotes at most 2000 bytes of it. */
#pragma once
#include "base/clock.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Between attempts, whatever the backend asks for. */
#define LONGEST_RETRY_DELAY (30 * SECOND)

typedef enum { ANSWER_OTLP_HTTP, ANSWER_OTLP_GRPC, ANSWER_PYROSCOPE } AnswerKind;

typedef struct {
    AnswerKind kind;
    long status;
    int64_t retry_after; /* from the header, or 0 */
    GByteArray *body;
    bool is_cut;                                                    /* the body is longer than we read */
    char *content_type, *grpc_status, *grpc_message, *grpc_details; /* as sent, or NULL */
} Answer;

typedef enum { EXPORT_ACCEPTED, EXPORT_REJECTED, EXPORT_RETRY } ExportStatus;

typedef struct {
    ExportStatus status;
    int64_t delay; /* that the backend asked for, or 0 */
    char *message; /* for the log, or NULL; the caller frees it */
} ExportResult;

void answer_clear(Answer *answer);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Answer, answer_clear)
ExportResult answer_interpret(const Answer *answer);
