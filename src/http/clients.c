#include "http/clients.h"

#include "base/clock.h"
#include "base/lock.h"

#include <glib.h>
#include <stdbool.h>
#include <sys/socket.h>

#define FIRST_REQUEST_TIME (10 * SECOND)
#define REPLY_TIME MINUTE
#define IDLE_TIME (2 * MINUTE)

struct Client {
    int socket;
    int64_t since, deadline; /* of our waiting for it; both are INT64_MAX while it is being served */
    bool shut_out;
};

struct Clients {
    GMutex mutex;
    GPtrArray *all;
    guint shut_out;
};

Clients *clients_create(void)
{
    Clients *clients = g_new0(Clients, 1);
    g_mutex_init(&clients->mutex);
    clients->all = g_ptr_array_new_with_free_func(g_free);
    return clients;
}

void clients_destroy(Clients *clients)
{
    g_ptr_array_unref(clients->all);
    g_mutex_clear(&clients->mutex);
    g_free(clients);
}

static void shut_out(Clients *clients, Client *client)
{
    shutdown(client->socket, SHUT_RDWR);
    client->shut_out = true;
    clients->shut_out++;
}

static void shut_out_earliest(Clients *clients)
{
    Client *earliest = NULL;
    for (guint i = 0; i < clients->all->len; i++) {
        Client *client = clients->all->pdata[i];
        if (!client->shut_out && client->since < (earliest ? earliest->since : INT64_MAX))
            earliest = client;
    }
    if (earliest)
        shut_out(clients, earliest);
}

Client *clients_add(Clients *clients, int socket)
{
    LOCK_SCOPE(&clients->mutex);
    if (clients->all->len - clients->shut_out >= CLIENT_LIMIT)
        shut_out_earliest(clients);
    Client *client = g_new0(Client, 1);
    *client = (Client){ .socket = socket, .since = clock_now(), .deadline = clock_now() + FIRST_REQUEST_TIME };
    g_ptr_array_add(clients->all, client);
    return client;
}

void clients_remove(Clients *clients, Client *client)
{
    LOCK_SCOPE(&clients->mutex);
    clients->shut_out -= client->shut_out;
    g_ptr_array_remove(clients->all, client);
}

static void move_on(Clients *clients, Client *client, int64_t deadline)
{
    LOCK_SCOPE(&clients->mutex);
    client->since = deadline == INT64_MAX ? INT64_MAX : clock_now();
    client->deadline = deadline;
}

void clients_start_work(Clients *clients, Client *client)
{
    move_on(clients, client, INT64_MAX);
}

void clients_start_reply(Clients *clients, Client *client)
{
    move_on(clients, client, clock_now() + REPLY_TIME);
}

void clients_end_reply(Clients *clients, Client *client)
{
    move_on(clients, client, clock_now() + IDLE_TIME);
}

void clients_close_overdue(Clients *clients, int64_t now)
{
    LOCK_SCOPE(&clients->mutex);
    for (guint i = 0; i < clients->all->len; i++) {
        Client *client = clients->all->pdata[i];
        if (!client->shut_out && client->deadline < now)
            shut_out(clients, client);
    }
}
