#include "client/lsp/profile/display.h"

#include "client/cli/command.h"
#include "proto/base/duration.h"
#include "proto/base/text.h"

#include <inttypes.h>
#include <sys/param.h>

#define READING_TIME (100 * MILLISECOND)
/* A growing recording is read this often, unless that would take over a fifth of the time. */
#define READING_INTERVAL (500 * MILLISECOND)
#define REST_PER_WORK 4
/* A program takes about this many to start. */
#define FEW_SAMPLES 20

struct stamp {
    uint64_t device;
    uint64_t inode; /* 0 if there is no file */
    uint64_t size;
    uint64_t changed_at;
};

static struct stamp stamp_of(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return (struct stamp){0};
    return (struct stamp){status.st_dev, status.st_ino, status.st_size,
                          duration_from_timespec(status.st_mtim)};
}

/* Returns whether it has changed since the last call. */
static bool restamp(struct display *display, const char *path)
{
    struct stamp *old = table_insert(&display->stamps, path, strlen(path), sizeof(*old), NULL);
    struct stamp new = stamp_of(path);
    bool has_changed = memcmp(old, &new, sizeof(new)) != 0;
    *old = new;
    return has_changed;
}

static bool is_same_session(const struct feed *left, const struct feed *right)
{
    return left && right && left->input.session.length == right->input.session.length &&
           memcmp(left->input.session.data, right->input.session.data,
                  left->input.session.length) == 0;
}

/* FEED may be null. */
static void show(struct display *display, struct feed *feed)
{
    if (!is_same_session(display->shown, feed))
        documents_forget(&display->documents);
    digest_done(&display->digest);
    feed_free(display->shown);
    display->shown = feed;
    display->is_outdated = true;
    table_done(&display->said);
    workspace_forget_files(&display->workspace);
}

static bool is_of(const struct feed *feed, const char *path)
{
    return feed && text_equal(feed->path, path);
}

void display_abandon_loading(struct display *display)
{
    feed_free(TAKE(display->loading));
    editor_end_task(display->editor, &display->task);
}

/* The old figures of a file that can no longer be read would mislead. */
static void fail(struct display *display, const char *path, bool is_told)
{
    if (!is_told)
        editor_say(display->editor, EDITOR_ERROR, "%s", display->failure.message);
    if (is_of(display->shown, path))
        show(display, NULL);
}

static void load(struct display *display, const char *path, bool is_asked_for)
{
    display->n_loads++;
    display_abandon_loading(display);
    restamp(display, path);
    display->is_asked_for = is_asked_for;
    display->failure.kind = ERROR_NONE;
    display->task = (struct task){"Reading"};
    if (feed_open(path, &display->loading, &display->failure) < 0)
        fail(display, path, is_asked_for);
}

/* Null unless a session that the server runs has yet to be read to its end. */
static struct feed *live_feed(const struct display *display)
{
    struct feed *feed = display->loading ?: display->shown;
    return feed && feed->is_live && feed->state != FEED_ENDED ? feed : NULL;
}

static void watch(struct display *display, const char *path)
{
    const struct feed *feed = is_of(display->loading, path) ? display->loading : display->shown;
    if (!restamp(display, path) || live_feed(display) || (is_of(feed, path) && feed_goes_on(feed)))
        return;
    if (stamp_of(path).inode != 0)
        load(display, path, false);
    else if (is_of(display->shown, path))
        show(display, NULL);
}

void display_watch(struct display *display)
{
    /* The first root's is looked at last, and so wins. */
    for (size_t i = display->workspace.n_roots; i-- > 1;) {
        AUTO_FREE char *path = xasprintf("%s/" DEFAULT_RECORDING, display->workspace.roots[i].real);
        watch(display, path);
    }
    AUTO_FREE char *first = workspace_absolute_path(&display->workspace, DEFAULT_RECORDING);
    watch(display, first);
    AUTO_FREE char *shown = display->shown ? xstrdup(display->shown->path) : NULL;
    if (shown)
        watch(display, shown);
    feed_notice_end(display->loading);
    feed_notice_end(display->shown);
}

void display_open(struct display *display, const char *path)
{
    display_watch(display);
    load(display, path, true);
}

void display_follow(struct display *display, const char *path, const char *name)
{
    show(display, NULL);
    load(display, path, false);
    if (!display->loading)
        return;
    display->loading->is_live = true;
    free(display->loading->name);
    display->loading->name = xstrdup(name);
}

void display_hurry(struct display *display)
{
    struct feed *feed = live_feed(display);
    if (feed) {
        feed->is_finished = true;
        feed->state = FEED_BEHIND;
    }
}

void display_outdate(struct display *display)
{
    display->is_outdated = true;
}

void display_adopt(struct display *display, const struct document *document)
{
    struct workspace *workspace = &display->workspace;
    const char *path = document_path(document);
    if (document->uri && (workspace->n_roots == 0 || workspace_owns(workspace, path)))
        display->is_outdated |= workspace_add_file(workspace, path) && display->shown;
}

static void say_once(struct display *display, enum editor_level level, char *message)
{
    bool is_new = false;
    table_insert(&display->said, message, strlen(message), 0, &is_new);
    if (is_new)
        editor_say(display->editor, level, "%s", message);
    free(message);
}

static bool has_own_lines(const struct display *display)
{
    TABLE_FOREACH (struct hot_file, file, &display->digest.files)
        if (display->workspace.n_roots == 0 || workspace_owns(&display->workspace, table_key(file)))
            return true;
    return false;
}

static void explain_gaps(struct display *display)
{
    const struct quality *quality = feed_quality(display->shown);
    const struct table *doubts = &display->digest.homes.doubts;
    if (display->workspace.is_too_large)
        say_once(display, EDITOR_WARNING,
                 xasprintf("the workspace has over %d files, so none is looked for by name; "
                           "the setting `paths` says where recorded paths are",
                           WORKSPACE_ENTRIES_MAX));
    TABLE_FOREACH (const char, doubt, doubts)
        say_once(display, doubt == table_first(doubts) ? EDITOR_WARNING : EDITOR_LOG,
                 xasprintf("%s; the setting `paths` can say which is meant", doubt));
    if (display->shown->state != FEED_ENDED || table_count(doubts) > 0 || has_own_lines(display))
        return;
    say_once(display, EDITOR_WARNING,
             xstrdup(quality->samples + quality->stalls < FEW_SAMPLES
                         ? "the recording has too few samples; let the program run for longer"
                         : "the recording has no line of this workspace; if it should, build with "
                           "-g, or let the setting `paths` say where its sources are"));
}

static void describe_end(struct display *display)
{
    const struct feed *feed = display->shown;
    const struct quality *quality = feed_quality(feed);
    AUTO_BUFFER struct buffer line = {0};
    quality_describe(quality, &line);
    say_once(display,
             quality->lost.count > 0 ? EDITOR_WARNING
             : feed->is_live         ? EDITOR_INFO
                                     : EDITOR_LOG,
             xstrdup(buffer_string(&line)));
    if (feed->n_notes > FEED_NOTES_MAX)
        say_once(display, EDITOR_LOG,
                 xasprintf("%zu more notes; `kperfctl report` prints them",
                           feed->n_notes - FEED_NOTES_MAX));
    if (!feed->is_live && (quality->is_damaged || !quality->has_summary))
        say_once(display, EDITOR_WARNING,
                 xasprintf("%s is %s; showing the %" PRIu64 " samples before that", feed->path,
                           quality->is_damaged ? "damaged" : "truncated", quality->samples));
    TABLE_FOREACH (struct measure, other, &feed->input.store.profile.measures)
        if (other != display->digest.measure)
            say_once(display, EDITOR_INFO,
                     xasprintf("this shows %s; %" PRIu64 " samples weigh %s, and are left out",
                               display->digest.measure->name, other->samples, other->name));
}

static void pass_on_notes(struct display *display)
{
    struct buffer *notes = &display->shown->notes;
    FOREACH_MESSAGE (note, notes)
        say_once(display, EDITOR_LOG, xasprintf("note: %s", note));
    buffer_clear(notes);
}

static void redigest(struct display *display)
{
    digest_done(&display->digest);
    TABLE_FOREACH (struct document, document, &display->documents)
        display_adopt(display, document);
    digest_compute(&display->digest, &display->shown->input, &display->workspace);
    if (feed_settle(display->shown, &display->failure) < 0) {
        fail(display, display->shown->path, false);
        return;
    }
    pass_on_notes(display);
    explain_gaps(display);
    if (display->shown->state != FEED_ENDED)
        return;
    describe_end(display);
    /* Its last write may have come since it was last looked at. */
    if (display->shown->is_live)
        restamp(display, display->shown->path);
}

static void advance_loading(struct display *display)
{
    struct feed *feed = display->loading;
    if (feed_advance(feed, clock_now() + READING_TIME, &display->failure) < 0) {
        fail(display, feed->path, display->is_asked_for);
        display_abandon_loading(display);
    } else if (feed->state == FEED_BEHIND) {
        AUTO_FREE char *message =
            xasprintf("%s: %" PRIu64 " samples", basename(feed->name), feed_quality(feed)->samples);
        editor_report_task(display->editor, &display->task, message);
    } else if (feed_has_begun(feed)) {
        show(display, TAKE(display->loading));
        editor_end_task(display->editor, &display->task);
    }
}

static void advance_shown(struct display *display)
{
    struct feed *feed = display->shown;
    off_t size = feed->size;
    enum feed_state state = feed->state;
    if (feed_advance(feed, clock_now() + READING_TIME, &display->failure) < 0)
        fail(display, feed->path, false);
    else
        display->is_outdated |= feed->size != size || feed->state != state;
}

static bool is_behind(const struct feed *feed)
{
    return feed && feed->state == FEED_BEHIND;
}

static bool is_due(const struct display *display)
{
    const struct feed *feed = display->shown;
    return is_behind(feed) ||
           (feed && feed->state == FEED_CAUGHT_UP && clock_now() >= display->next_reading);
}

void display_tick(struct display *display)
{
    display_watch(display);
    if (display->loading)
        advance_loading(display);
    if (is_due(display))
        advance_shown(display);
    if (!display->is_outdated || is_behind(display->shown))
        return;
    uint64_t started = clock_now();
    if (display->shown)
        redigest(display);
    display->is_outdated = false;
    display->next_reading =
        clock_now() + MAX(READING_INTERVAL, REST_PER_WORK * (clock_now() - started));
    editor_refresh(display->editor);
    if (!display->loading && (!display->shown || display->shown->state == FEED_ENDED))
        editor_announce(display->editor);
}

bool display_is_busy(const struct display *display)
{
    return display->is_outdated || is_behind(display->loading) || is_behind(display->shown);
}

void display_done(struct display *display)
{
    display_abandon_loading(display);
    show(display, NULL);
    documents_done(&display->documents);
    workspace_done(&display->workspace);
    table_done(&display->stamps);
}

struct document *display_document(struct display *display, const struct hot_file *file)
{
    struct document *document = documents_get(&display->documents, table_key(file));
    document_compare(document, file->frame, display->digest.recorded_at);
    return document;
}
