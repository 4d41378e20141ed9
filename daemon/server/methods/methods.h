/* The JSON-RPC methods. */
#pragma once

#include "daemon/server/session/session.h"

/* Returns an error, or takes over CALL and answers it now or later. SESSION is set for the methods
 * that take one, and the caller may use it. */
typedef int method_handler(struct call *call, struct session *session, struct error *error);

extern const struct connection_handler methods_handler;
/* Destroys the sessions that outlived their connections. */
void methods_shut_down(struct server *server);

method_handler method_discover;
method_handler method_daemon_info;

method_handler method_session_create;
method_handler method_session_start;
method_handler method_session_stop;
method_handler method_session_reset;
method_handler method_session_destroy;
method_handler method_session_get;
method_handler method_session_configure;
method_handler method_session_list;
method_handler method_subscribe;
method_handler method_unsubscribe;

method_handler method_session_save;
method_handler method_profile_get;
method_handler method_latency_get;
/* Gives up the queries of a connection that has closed. */
void queries_forget_connection(const struct connection *connection);

method_handler method_debug_attach;

method_handler method_event_list;
method_handler method_event_explain;
