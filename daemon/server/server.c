#include "daemon/server/server.h"

#include "daemon/server/loop/log.h"

#include <errno.h>

int server_init(struct server *server, enum backend_kind backend, bool any_file,
                struct error *error)
{
    struct event_config *config = event_config_new();
    if (any_file)
        event_config_require_features(config, EV_FEATURE_FDS);
    *server = (struct server){event_base_new_with_config(config), .backend = backend};
    event_config_free(config);
    if (!server->loop)
        return error_from_errno(error, errno, "cannot make the event loop");
    if (errands_new(server->loop, &server->errands, error) < 0) {
        event_base_free(server->loop);
        return error_code(error);
    }
    TAILQ_INIT(&server->sessions);
    turns_init(&server->turns, server->loop);
    log_use_errands(server->errands);
    return 0;
}

void server_done(struct server *server)
{
    if (server->memory_timer)
        event_free(server->memory_timer);
    errands_finish(server->errands);
    log_use_errands(NULL);
    errands_free(server->errands);
    turns_done(&server->turns);
    event_base_free(server->loop);
    free(server->schema);
}
