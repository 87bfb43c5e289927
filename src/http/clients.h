/* clients.h: keeps slow and idle clients from taking the server. Past the limit on connections, the one that has
 * kept us waiting longest is closed, so a new client always gets in.
 * Ownership: it owns each Client until that is removed. It shuts sockets down, but the server closes them.
 * Threads: any. It has one mutex, and takes no other.
 * Memory: an entry for each connection, of which the server accepts twice CLIENT_LIMIT. */
#pragma once
#include <stdint.h>

enum { CLIENT_LIMIT = 256 };

typedef struct Clients Clients;
typedef struct Client Client;

Clients *clients_create(void);
void clients_destroy(Clients *clients);
Client *clients_add(Clients *clients, int socket);
void clients_remove(Clients *clients, Client *client);

/* While a route works for it, a client has no deadline. */
void clients_start_work(Clients *clients, Client *client);
void clients_start_reply(Clients *clients, Client *client);
void clients_end_reply(Clients *clients, Client *client);
void clients_close_overdue(Clients *clients, int64_t now);
