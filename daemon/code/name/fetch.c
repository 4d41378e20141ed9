#include "daemon/code/name/fetch.h"

#include "daemon/code/notes.h"
#include "daemon/worker/handoff/handoff.h"
#include "proto/base/descriptor.h"
#include "proto/base/table.h"
#include "proto/wire/fetching.h"

#include <poll.h>
#include <sys/socket.h>

#define WAIT_SLICE_MS 20
#define ANSWERS_KEPT_MAX 4096

static int client = -1;
static struct table answers; /* by build id, an int: what fetch_debug_file() is to return */
static size_t n_due;
static bool has_news;

static void detach(void)
{
    close_fd(&client);
    TABLE_FOREACH (int, answer, &answers) {
        close_fd(answer);
        table_remove(&answers, answer);
    }
    n_due = 0;
}

void fetch_attach(int socket)
{
    detach();
    client = socket;
    has_news = true;
}

static void give_up(void)
{
    TABLE_FOREACH (int, answer, &answers)
        if (*answer == -EINPROGRESS)
            *answer = -ENOENT;
    if (n_due > 0)
        notes_add("%zu debug files had not been fetched in time, so names or lines are missing; "
                  "those that were are cached, so record again",
                  n_due);
    has_news |= n_due > 0;
    n_due = 0;
    close_fd(&client);
}

static void receive_answers(void)
{
    while (client >= 0) {
        char build_id[FETCH_MESSAGE_MAX];
        AUTO_CLOSE int fd = -1;
        ssize_t size = descriptor_receive(client, build_id, sizeof(build_id), &fd, MSG_DONTWAIT);
        if (size == -EAGAIN)
            return;
        int *answer = size > 0 ? table_find(&answers, build_id, size) : NULL;
        if (!answer || *answer != -EINPROGRESS) {
            give_up();
            return;
        }
        *answer = fd >= 0 ? take_fd(&fd) : -ENOENT;
        n_due--;
        has_news = true;
    }
}

/* Waits a moment for answers, unless the time is used up or records are piling up. */
static bool wait_briefly(void)
{
    static uint64_t waited[2];
    bool has_ended = handoff_is_finished();
    if (has_ended && waited[has_ended] >= FETCH_WAIT_ENDED)
        give_up();
    if (client < 0 || (!has_ended && (waited[has_ended] >= FETCH_WAIT_RUNNING ||
                                      handoff_queued() > HANDOFF_BYTES_MAX / 2)))
        return false;
    uint64_t start = clock_now();
    poll(&(struct pollfd){client, POLLIN, 0}, 1, WAIT_SLICE_MS);
    waited[has_ended] += clock_now() - start;
    receive_answers();
    return true;
}

static int *send_request(const char *build_id, const char *name)
{
    char request[FETCH_MESSAGE_MAX];
    snprintf(request, sizeof(request), "%s %s", build_id, name);
    if (client < 0 || descriptor_send(client, request, strlen(request), -1, MSG_DONTWAIT) < 0)
        return NULL;
    int *answer = table_insert(&answers, build_id, strlen(build_id), sizeof(int), NULL);
    *answer = -EINPROGRESS;
    n_due++;
    return answer;
}

int fetch_debug_file(const char *build_id, const char *name)
{
    int *answer = table_find(&answers, build_id, strlen(build_id)) ?: send_request(build_id, name);
    if (!answer)
        return -ENOENT;
    while (*answer == -EINPROGRESS && wait_briefly())
        continue;
    int result = *answer;
    if (result >= 0 || (result == -ENOENT && table_count(&answers) > ANSWERS_KEPT_MAX))
        table_remove(&answers, answer);
    return result;
}

bool fetch_has_news(void)
{
    receive_answers();
    while (!has_news && n_due > 0 && handoff_is_finished() && wait_briefly())
        continue;
    bool result = has_news;
    has_news = false;
    return result;
}
