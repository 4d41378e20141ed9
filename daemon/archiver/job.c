#include "daemon/archiver/job.h"

#include "daemon/archiver/sender.h"
#include "proto/base/text.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/param.h>

/* How long a job waits for the end of its window to come through the worker. */
#define JOB_PATIENCE (3 * SECOND)

enum job_kind {
    JOB_WINDOW,   /* sends a window of the history */
    JOB_COLLECT,  /* sends an incident */
    JOB_INCIDENT, /* writes one */
};

struct job {
    enum job_kind kind;
    int bell;
    struct sender sender;
    LIST_ENTRY(job) link;
    struct extract extract;
    struct segment incident;
    struct spool *spool;
    struct range_text range; /* of the history */
    uint64_t n_skipped;
    uint64_t deadline;
    bool has_thread;
    pthread_t thread;
    atomic_bool is_done;
    struct error failure;
};

static int write_incident(void *user, struct buffer *lines, enum extract_part part,
                          struct error *error)
{
    struct job *job = user;
    struct buffer nothing = {0};
    if (part == PART_HEADER)
        return spool_create(job->extract.folder, job->incident.name, lines, &job->spool, error);
    return part == PART_SUMMARY ? spool_write(job->spool, &nothing, lines, error)
                                : spool_write(job->spool, lines, &nothing, error);
}

static void answer(struct job *job, bool saved)
{
    AUTO_BUFFER struct buffer text = {0};
    struct error ignored;
    if (job->failure.kind != ERROR_NONE)
        query_put_failure(&text, &job->failure);
    else
        save_put_result(&text, saved, job->incident.cause, job->incident.cause_time,
                        job->n_skipped);
    sender_send(&job->sender, &text, &ignored);
}

static void *work(void *user)
{
    struct job *job = user;
    if (extract_run(&job->extract, &job->failure) == -ERROR_NOT_FOUND && job->kind == JOB_WINDOW) {
        AUTO_FREE char *cause = xstrdup(job->failure.message);
        error_format(&job->failure, ERROR_NOT_FOUND,
                     "there are no data in that window: %s. The history runs from %s", cause,
                     job->range.text);
    }
    if (job->kind != JOB_INCIDENT)
        answer(job, true);
    job->is_done = true;
    eventfd_write(job->bell, 1);
    return NULL;
}

static size_t *count_of(struct jobs *jobs, enum job_kind kind)
{
    return kind == JOB_INCIDENT ? &jobs->n_incidents : &jobs->n_saves;
}

static struct job *job_new(struct jobs *jobs, enum job_kind kind, int socket, bool resolved)
{
    struct job *job =
        XNEW(struct job, kind, jobs->bell, {socket, resolved},
             .n_skipped = jobs->keeper->shelf->n_skipped, .deadline = clock_now() + JOB_PATIENCE);
    job->extract.folder = fcntl(jobs->keeper->shelf->folder, F_DUPFD_CLOEXEC, 0);
    job->extract.write = kind == JOB_INCIDENT ? write_incident : sender_write;
    job->extract.user = kind == JOB_INCIDENT ? (void *)job : &job->sender;
    LIST_INSERT_HEAD(&jobs->list, job, link);
    ++*count_of(jobs, kind);
    return job;
}

static void job_free(struct jobs *jobs, struct job *job)
{
    LIST_REMOVE(job, link);
    --*count_of(jobs, job->kind);
    extract_done(&job->extract);
    sender_done(&job->sender);
    spool_free(job->spool);
    free(job);
}

static int choose_window(struct job *job, struct shelf *shelf, struct span params,
                         struct error *error)
{
    if (!shelf_last(shelf))
        return error_set(error, ERROR_NOT_FOUND, "the session's history holds nothing: %s",
                         shelf->problem.kind != ERROR_NONE ? shelf->problem.message
                                                           : "it has not run lately");
    AUTO_CHRONOLOGY struct chronology chronology = {0};
    struct window window;
    shelf_get_chronology(shelf, &chronology);
    if (save_request_resolve(params, &chronology, &window, error) < 0)
        return error_code(error);
    job->extract.from = window.from;
    job->extract.to = window.to;
    job->extract.wall = chronology_wall(&chronology, window.from);
    job->range = chronology_describe(&chronology, chronology.first, chronology.last);
    if (window.starts_early || window.ends_late)
        job->extract.note = xasprintf("the history holds only %s", job->range.text);
    return 0;
}

static void add_source(struct extract *extract, const struct segment *segment,
                       const char *gap_before)
{
    *ARRAY_PUSH(extract->sources, extract->n_sources, extract->sources_capacity) =
        (struct source){*segment, gap_before, -1};
}

static bool choose_incident(struct job *job, const struct shelf *shelf)
{
    ARRAY_FOREACH (incident, shelf->incidents.items, shelf->incidents.count) {
        if (incident->kind != SEGMENT_INCIDENT || incident->is_taken)
            continue;
        incident->is_taken = true;
        job->incident = *incident;
        job->extract.to = incident->length;
        job->extract.wall = incident->start.wall;
        job->extract.gap_after = "the incident's file is cut short";
        add_source(&job->extract, incident, "");
        return true;
    }
    return false;
}

void jobs_add_save(struct jobs *jobs, int socket, bool resolved, struct span params)
{
    struct shelf *shelf = jobs->keeper->shelf;
    bool is_triggered = span_starts_with(span_member(params, "triggered"), 't');
    struct job *job = job_new(jobs, is_triggered ? JOB_COLLECT : JOB_WINDOW, socket, resolved);
    if (jobs->n_saves > JOBS_SAVES_MAX)
        save_refuse_busy(JOBS_SAVES_MAX, &job->failure);
    else if (is_triggered ? choose_incident(job, shelf)
                          : choose_window(job, shelf, params, &job->failure) == 0)
        return;
    answer(job, false);
    job_free(jobs, job);
}

void jobs_add_incident(void *user, const struct incident *incident)
{
    struct jobs *jobs = user;
    if (jobs->n_incidents == JOBS_INCIDENTS_MAX) {
        jobs->keeper->shelf->n_skipped++;
        return;
    }
    struct shelf *shelf = jobs->keeper->shelf;
    AUTO_CHRONOLOGY struct chronology chronology = {0};
    shelf_get_chronology(shelf, &chronology);
    struct job *job = job_new(jobs, JOB_INCIDENT, -1, false);
    struct extract *extract = &job->extract;
    extract->from = MAX(incident->from, chronology.first);
    extract->to = MAX(incident->to, extract->from);
    extract->wall = chronology_wall(&chronology, extract->from);
    extract->becomes = &job->incident;
    job->incident =
        (struct segment){SEGMENT_INCIDENT,
                         shelf_last(shelf)->number,
                         {.wall = extract->wall},
                         extract->to - extract->from,
                         .cause_time = MAX(incident->time, extract->from) - extract->from};
    memcpy(job->incident.cause, incident->cause, sizeof(incident->cause));
    segment_make_name(&job->incident);
}

static const char *explain_gap(const struct segment *before, const struct segment *after)
{
    static const char *const causes[PAUSE_COUNT] = {
        [PAUSE_NONE] = "the segment before is incomplete",
        [PAUSE_STOPPED] = "the session was not running",
        [PAUSE_SUSPENDED] = "the machine was suspended",
        [PAUSE_UNWRITABLE] = "the history could not be written",
    };
    if (before && before->is_damaged && before->length == 0)
        return "a segment is damaged";
    if (!before || after->number != before->number + 1)
        return "segments have been removed";
    if (after->start.boot[0] && before->start.boot[0] &&
        !text_equal(before->start.boot, after->start.boot))
        return "the machine was restarted";
    return causes[after->pause];
}

static void choose_segments(struct extract *extract, const struct keeper *keeper)
{
    const struct shelf *shelf = keeper->shelf;
    extract->gap_after = keeper->stream < 0 || keeper->pause == PAUSE_STOPPED
                             ? "the session was not running"
                         : keeper->spool ? "the latest records had not arrived yet"
                                         : "the history could not be written";
    ARRAY_FOREACH (segment, shelf->segments.items, shelf->segments.count) {
        const char *gap =
            explain_gap(segment > shelf->segments.items ? segment - 1 : NULL, segment);
        if (segment->place >= extract->to) {
            extract->gap_after = gap;
            break;
        }
        if (segment_end(segment) < extract->from)
            continue;
        add_source(extract, segment, gap);
        if (keeper->spool && segment == shelf_last(shelf))
            extract->sources[extract->n_sources - 1].fd = spool_snapshot(keeper->spool);
    }
}

static bool must_wait(const struct job *job, const struct keeper *keeper)
{
    return job->kind != JOB_COLLECT && keeper->spool &&
           segment_end(shelf_last(keeper->shelf)) < job->extract.to && clock_now() < job->deadline;
}

static void start(struct job *job, const struct keeper *keeper)
{
    if (job->kind != JOB_COLLECT)
        choose_segments(&job->extract, keeper);
    int result = pthread_create(&job->thread, NULL, work, job);
    job->has_thread = result == 0;
    if (job->has_thread)
        return;
    error_format_errno(&job->failure, result, "cannot start a thread");
    answer(job, false);
    job->is_done = true;
}

static void conclude_incident(struct job *job, struct keeper *keeper)
{
    if (job->failure.kind == ERROR_NONE) {
        job->incident.bytes = spool_size(job->spool);
        shelf_add(keeper->shelf, &job->incident);
        shelf_log(keeper->shelf, LOG_NOTICE, "kept %s, for the %s", job->incident.name,
                  job->incident.cause);
        shelf_prune(keeper->shelf);
        return;
    }
    if (job->spool)
        unlinkat(job->extract.folder, job->incident.name, 0);
    keeper->shelf->n_skipped++;
    shelf_log(keeper->shelf, LOG_WARNING, "cannot keep an incident: %s", job->failure.message);
}

static void conclude(struct job *job, struct keeper *keeper)
{
    struct shelf *shelf = keeper->shelf;
    if (job->has_thread)
        pthread_join(job->thread, NULL);
    ARRAY_FOREACH (source, job->extract.sources, job->extract.n_sources) {
        struct segment *segment = source->damage ? shelf_find(shelf, &source->segment) : NULL;
        if (segment)
            shelf_note_damage(shelf, segment, source->damage);
    }
    struct segment *sent = job->kind == JOB_COLLECT ? shelf_find(shelf, &job->incident) : NULL;
    if (sent)
        sent->is_taken = false;
    if (sent && (job->failure.kind == ERROR_NONE || sent->is_damaged))
        shelf_mark_collected(shelf, sent);
    if (job->kind == JOB_INCIDENT)
        conclude_incident(job, keeper);
    shelf_send_status(shelf);
}

void jobs_settle(struct jobs *jobs)
{
    struct keeper *keeper = jobs->keeper;
    keeper->is_awaited = false;
    for (struct job *job = LIST_FIRST(&jobs->list), *next; job; job = next) {
        next = LIST_NEXT(job, link);
        if (!job->has_thread && must_wait(job, keeper))
            keeper->is_awaited = true;
        else if (!job->has_thread)
            start(job, keeper);
        if (job->is_done) {
            conclude(job, keeper);
            job_free(jobs, job);
        }
    }
}
