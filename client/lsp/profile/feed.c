#include "client/lsp/profile/feed.h"

#include "proto/base/duration.h"

#include <fcntl.h>

/* A program that takes no lock, such as cp, counts as writing for this long after its last write.
 */
#define WRITING_TIME (300 * MILLISECOND)

/* The quality says what the reader's warnings would. */
int feed_open_input(const char *path, struct input *input, struct error *error)
{
    static const struct filter filter = {.frames.shown = FRAMES_LANGUAGE};
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "%s is no regular file; give the path of a recording", path);
    return input_open(input, path, &filter, reader_say_nothing, error);
}

void feed_free(struct feed *feed)
{
    if (!feed)
        return;
    input_done(&feed->input);
    buffer_done(&feed->notes);
    close_fd(&feed->fd);
    free(feed->path);
    free(feed->name);
    free(feed);
}

static int start(struct feed *feed, struct error *error)
{
    feed->input.store.wants.stalls = true;
    /* If the file is replaced between the two, feed_goes_on() finds out. */
    feed->fd = open(feed->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (feed_open_input(feed->path, &feed->input, error) < 0)
        return error_code(error);
    decoder_span_modules(reader_decoder(feed->input.reader));
    return 0;
}

int feed_open(const char *path, struct feed **result, struct error *error)
{
    struct feed *feed = XNEW(struct feed, xstrdup(path), xstrdup(path), .fd = -1);
    if (start(feed, error) < 0) {
        feed_free(feed);
        return error_code(error);
    }
    *result = feed;
    return 0;
}

static bool is_locked(const struct feed *feed)
{
    struct flock lock = {.l_type = F_RDLCK};
    return fcntl(feed->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static bool may_grow(const struct feed *feed, const struct stat *status)
{
    uint64_t age = clock_read(CLOCK_REALTIME) - duration_from_timespec(status->st_mtim);
    return !feed_quality(feed)->has_summary && !feed->is_finished &&
           (feed->is_live || age < WRITING_TIME || is_locked(feed));
}

void feed_notice_end(struct feed *feed)
{
    struct stat status;
    if (feed && feed->state == FEED_CAUGHT_UP && !is_locked(feed) &&
        fstat(feed->fd, &status) == 0 && status.st_size > feed->size)
        feed->state = FEED_BEHIND;
}

static void keep_note(struct feed *feed, struct span note)
{
    AUTO_BUFFER struct buffer storage = {0};
    if (feed->n_notes++ < FEED_NOTES_MAX)
        buffer_printf(&feed->notes, "%.*s%c", ERROR_MESSAGE_MAX,
                      span_string(span_member(note, "message"), &storage) ?: "", '\0');
}

int feed_advance(struct feed *feed, uint64_t deadline, struct error *error)
{
    struct reader *reader = feed->input.reader;
    struct stream_record record;
    struct stat status = {0};
    fstat(feed->fd, &status);
    feed->size = status.st_size;
    feed->head_size = pread(feed->fd, feed->head, sizeof(feed->head), 0);
    reader_pace(reader, deadline, may_grow(feed, &status));
    int result;
    while ((result = input_next(&feed->input, &record, error)) > 0) {
        if (record.type == RECORD_NOTE)
            keep_note(feed, record.json);
        if (record.type == RECORD_SUMMARY)
            reader_pace(reader, deadline, false);
    }
    if (reader_allowance(reader))
        feed->allowance = *reader_allowance(reader);
    feed->state = result == -ETIME ? FEED_BEHIND : result == -EAGAIN ? FEED_CAUGHT_UP : FEED_ENDED;
    return feed->state == FEED_ENDED ? result : 0;
}

bool feed_goes_on(const struct feed *feed)
{
    struct stat opened;
    struct stat named;
    char head[FEED_HEAD_BYTES];
    return feed->state != FEED_ENDED && fstat(feed->fd, &opened) == 0 &&
           stat(feed->path, &named) == 0 && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino && opened.st_size >= feed->size &&
           pread(feed->fd, head, sizeof(head), 0) >= feed->head_size && feed->head_size >= 0 &&
           memcmp(head, feed->head, feed->head_size) == 0;
}

int feed_settle(struct feed *feed, struct error *error)
{
    struct allowance *allowance = reader_allowance(feed->input.reader);
    int result = reader_check(feed->input.reader, error);
    if (allowance)
        *allowance = feed->allowance;
    return result;
}
