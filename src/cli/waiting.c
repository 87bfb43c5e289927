#include "cli/waiting.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/http_status.h"
#include "base/units.h"
#include "query/parameters.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define STATUS_PERIOD (250 * MILLISECOND)
#define ANSWER_PERIOD (10 * MILLISECOND)
#define ANSWER_TIMEOUT (5 * SECOND)
#define LONGEST (7 * 24 * HOUR)

enum { BAR_WIDTH = 30 };

static sigset_t endings(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    return signals;
}

void waiting_catch_signals(void)
{
    sigset_t signals = endings();
    sigprocmask(SIG_BLOCK, &signals, NULL);
}

static void draw(int64_t passed, int64_t duration)
{
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i < passed / (duration / BAR_WIDTH) ? '#' : '.';
    (void)fprintf(stderr, "\r[%s] %.0f of %.0f s; Ctrl-C ends it and keeps the result", bar, in_seconds(passed),
                  in_seconds(duration));
}

static bool is_running(JvmClient *client, const char *path)
{
    g_autoptr(GArray) parameters = jvm_client_parameters(client, NULL);
    g_autoptr(GError) error = NULL;
    json_auto_t *status = remote_call_json(client->remote, "GET", path, parameters, &error);
    /* A tunnel may be down for a moment. */
    return status ? strcmp(json_text(status, "state"), "running") == 0
                  : error->domain != HTTP_ERROR && !client->is_temporary;
}

bool waiting_is_over(JvmClient *client, const char *path)
{
    sigset_t signals = endings();
    return sigtimedwait(&signals, NULL, &(struct timespec){ 0 }) > 0 || !is_running(client, path);
}

void waiting_run(JvmClient *client, const char *path, int64_t duration)
{
    sigset_t signals = endings();
    bool shown = isatty(STDERR_FILENO);
    for (int64_t start = clock_now(), passed; (passed = clock_now() - start) < duration;) {
        if (shown)
            draw(passed, duration);
        struct timespec pause = { .tv_nsec = MIN(duration - passed, STATUS_PERIOD) };
        if (sigtimedwait(&signals, NULL, &pause) > 0 || (path && !is_running(client, path)))
            break;
    }
    if (shown)
        (void)fputs("\r\033[K", stderr);
    /* A second Ctrl-C ends the command. */
    sigprocmask(SIG_UNBLOCK, &signals, NULL);
}

json_t *waiting_for_answer(JvmClient *client, const char *path, GError **error)
{
    for (int64_t deadline = clock_now() + ANSWER_TIMEOUT;; g_usleep(ANSWER_PERIOD / MICROSECOND)) {
        json_t *status = remote_call_json(client->remote, "GET", path, NULL, error);
        if (!json_is_true(json_object_get(status, "pending")) || clock_now() > deadline)
            return status;
        json_decref(status);
    }
}

bool waiting_parse_duration(const Options *options, int64_t *duration, GError **error)
{
    const char *text = options_get(options, "duration");
    if (text && ((!units_parse_seconds(text, duration) && !units_parse_duration(text, duration, NULL)) ||
                 *duration < MILLISECOND || *duration > LONGEST))
        return fail(error, "-d %s is not a time from 1ms to 7d; write seconds, or a number and a unit", text);
    return true;
}

void waiting_add_seconds(GArray *parameters, int64_t duration)
{
    g_autofree char *seconds = g_strdup_printf("%.3f", in_seconds(duration));
    parameters_add(parameters, "seconds", seconds);
}
