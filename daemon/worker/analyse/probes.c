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
    AUTO_FREE struct naming *naming = xcalloc(1, sizeof(*naming));
    naming_init(naming, analysis->modules.runtimes, probes->answers);
    places_find(naming, &analysis->outbox.notes, message->fd, query, &answer);
    /* What is wrong with a file's names is said when its frames are named. */
    table_done(&naming->notes.texts);
    channel_send(probes->answers, MESSAGE_PROBE_ANSWER, &answer,
                 offsetof(struct probe_answer, places) + answer.n_places * sizeof(answer.places[0]),
                 -1);
}

const struct analyser probes_analyser = {sizeof(struct probes), .on_message = on_message};
