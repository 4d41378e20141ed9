#include "daemon/access/access.h"

int access_check_peer(const struct peer *peer, struct error *error)
{
    if (peer->uid != geteuid())
        return error_set(error, ERROR_PERMISSION_DENIED, "only user %u may use this daemon",
                         geteuid());
    return 0;
}

int access_check_session(const struct peer *peer, const struct session *session,
                         struct error *error)
{
    return access_check_peer(peer, error);
}
