/* Answers the capturer's questions about where probes are. */
#include "daemon/code/probe/places.h"
#include "daemon/worker/analyse/analysis.h"

struct probes {
    struct analysis *analysis;
    int answers; /* the socket, which comes before any question */
};

static void on_message(void *user, struct message *message)
{
    struct probes *probes = user;
    struct analysis *analysis = probes->analysis;
    const struct probe_query *query = MESSAGE_BODY(message, struct probe_query);
    if (message->type == MESSAGE_PROBE_SOCKET)
        probes->answers = take_fd(&message->fd);
    if (message->type != MESSAGE_PROBE_QUERY || !query)
        return;
    struct probe_answer answer;
    places_find(analysis->modules.runtimes, &analysis->outbox.notes, message->fd, query, &answer);
    channel_send(probes->answers, MESSAGE_PROBE_ANSWER, &answer,
                 offsetof(struct probe_answer, places) + answer.n_places * sizeof(answer.places[0]),
                 -1);
}

const struct analyser probes_analyser = {sizeof(struct probes), .on_message = on_message};
