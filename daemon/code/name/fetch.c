#include "daemon/code/name/fetch.h"

#include "proto/base/descriptor.h"
#include "proto/base/table.h"
#include "proto/wire/fetching.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#define WAIT_SLICE_MS 20
#define ANSWERS_KEPT_MAX 4096

static void detach(struct fetcher *fetcher)
{
    close_fd(&fetcher->client);
    TABLE_FOREACH (int, answer, &fetcher->answers) {
        close_fd(answer);
        table_remove(&fetcher->answers, answer);
    }
    fetcher->n_due = 0;
}

void fetch_attach(struct fetcher *fetcher, int socket)
{
    detach(fetcher);
    fetcher->client = socket;
    fetcher->has_news = true;
}

static void give_up(struct fetcher *fetcher)
{
    TABLE_FOREACH (int, answer, &fetcher->answers)
        if (*answer == -EINPROGRESS)
            *answer = -ENOENT;
    if (fetcher->n_due > 0)
        notes_add(fetcher->notes,
                  "%zu debug files had not been fetched in time, so names or lines are missing; "
                  "those that were are cached, so record again",
                  fetcher->n_due);
    fetcher->has_news |= fetcher->n_due > 0;
    fetcher->n_due = 0;
    close_fd(&fetcher->client);
}

static void receive_answers(struct fetcher *fetcher)
{
    while (fetcher->client >= 0) {
        char build_id[FETCH_MESSAGE_MAX];
        AUTO_CLOSE int fd = -1;
        ssize_t size =
            descriptor_receive(fetcher->client, build_id, sizeof(build_id), &fd, MSG_DONTWAIT);
        if (size == -EAGAIN)
            return;
        int *answer = size > 0 ? table_find(&fetcher->answers, build_id, size) : NULL;
        if (!answer || *answer != -EINPROGRESS) {
            give_up(fetcher);
            return;
        }
        *answer = fd >= 0 ? take_fd(&fd) : -ENOENT;
        fetcher->n_due--;
        fetcher->has_news = true;
    }
}

/* Waits a moment for answers, unless the time is used up or records are piling up. */
static bool wait_briefly(struct fetcher *fetcher)
{
    enum backlog backlog = fetcher->backlog(fetcher->user);
    bool has_ended = backlog == BACKLOG_LAST;
    if (has_ended && fetcher->waited[has_ended] >= FETCH_WAIT_ENDED)
        give_up(fetcher);
    if (fetcher->client < 0 || (!has_ended && (fetcher->waited[has_ended] >= FETCH_WAIT_RUNNING ||
                                               backlog == BACKLOG_LARGE)))
        return false;
    uint64_t start = clock_now();
    poll(&(struct pollfd){fetcher->client, POLLIN, 0}, 1, WAIT_SLICE_MS);
    fetcher->waited[has_ended] += clock_now() - start;
    receive_answers(fetcher);
    return true;
}

static int *send_request(struct fetcher *fetcher, const char *build_id, const char *name)
{
    char request[FETCH_MESSAGE_MAX];
    snprintf(request, sizeof(request), "%s %s", build_id, name);
    if (fetcher->client < 0 ||
        descriptor_send(fetcher->client, request, strlen(request), -1, MSG_DONTWAIT) < 0)
        return NULL;
    int *answer = table_insert(&fetcher->answers, build_id, strlen(build_id), sizeof(int), NULL);
    *answer = -EINPROGRESS;
    fetcher->n_due++;
    return answer;
}

int fetch_debug_file(struct fetcher *fetcher, const char *build_id, const char *name)
{
    int *answer = table_find(&fetcher->answers, build_id, strlen(build_id))
                      ?: send_request(fetcher, build_id, name);
    if (!answer)
        return -ENOENT;
    while (*answer == -EINPROGRESS && wait_briefly(fetcher))
        continue;
    int result = *answer;
    if (result >= 0 || (result == -ENOENT && table_count(&fetcher->answers) > ANSWERS_KEPT_MAX))
        table_remove(&fetcher->answers, answer);
    return result;
}

bool fetch_has_news(struct fetcher *fetcher)
{
    receive_answers(fetcher);
    while (!fetcher->has_news && fetcher->n_due > 0 &&
           fetcher->backlog(fetcher->user) == BACKLOG_LAST && wait_briefly(fetcher))
        continue;
    bool result = fetcher->has_news;
    fetcher->has_news = false;
    return result;
}
