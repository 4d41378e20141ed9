#include "client/lsp/source/align.h"

#include <sys/param.h>

/* An edited line is looked for among this many new ones. */
#define LOOKAHEAD_MAX 64

struct stretch {
    long start;
    long end;
};

/* What is compared of each line, without the empty ones at the end. */
static struct lines reduce(const struct lines *lines)
{
    AUTO_BUFFER struct buffer text = {0};
    size_t length = 0;
    for (size_t i = 0; i < lines->count; i++) {
        struct span line = lines_get(lines, i);
        for (const char *at = line.text; at < line.text + line.length; at++) {
            if (*at <= ' ' || *at > '~')
                continue;
            buffer_append_char(&text, *at);
            length = text.length;
        }
        buffer_append_char(&text, '\n');
    }
    struct lines reduced = {0};
    lines_replace(&reduced, 0, 0, (struct span){buffer_string(&text), length});
    return reduced;
}

struct job {
    const struct lines *old;
    const struct lines *new;
    uint32_t *new_of_old;
};

static bool are_equal(const struct job *job, long old_index, long new_index)
{
    struct span left = lines_get(job->old, old_index);
    struct span right = lines_get(job->new, new_index);
    return left.length == right.length && memcmp(left.text, right.text, left.length) == 0;
}

/* How much two lines share at their two ends, if that is much of both; else 0. */
static size_t likeness(const struct job *job, long old_index, long new_index)
{
    struct span old = lines_get(job->old, old_index);
    struct span new = lines_get(job->new, new_index);
    size_t most = MIN(old.length, new.length);
    size_t shared = 0;
    while (shared < most && old.text[shared] == new.text[shared])
        shared++;
    for (size_t i = 1; shared < most && old.text[old.length - i] == new.text[new.length - i]; i++)
        shared++;
    return 2 * shared >= most && 4 * shared >= MAX(old.length, new.length) ? shared : 0;
}

/* Myers's search keeps, after each number of edits, how far into the old lines it has come on each
 * diagonal, which is an old index less a new one. */
static int32_t *reach_of(int32_t *reaches, long n_edits, long diagonal)
{
    return &reaches[n_edits * (n_edits + 1) / 2 + (diagonal + n_edits) / 2];
}

/* The last edit on the best way to DIAGONAL. Returns the old index after it. */
static long last_edit(int32_t *reaches, long n_edits, long *diagonal)
{
    if (n_edits == 0)
        return 0;
    long by_adding = *diagonal < n_edits ? *reach_of(reaches, n_edits - 1, *diagonal + 1) : -1;
    long by_removing =
        *diagonal > -n_edits ? *reach_of(reaches, n_edits - 1, *diagonal - 1) + 1 : -1;
    *diagonal += by_adding >= by_removing ? 1 : -1;
    return MAX(by_adding, by_removing);
}

static void retrace(const struct job *job, long start, int32_t *reaches, long n_edits,
                    long diagonal)
{
    for (; n_edits >= 0; n_edits--) {
        long own = diagonal;
        long end = *reach_of(reaches, n_edits, own);
        for (long i = last_edit(reaches, n_edits, &diagonal); i < end; i++)
            job->new_of_old[start + i] = start + i - own;
    }
}

/* The two stretches start at the same index. Returns false if they differ too much. */
static bool match_equal(const struct job *job, struct stretch old, struct stretch new)
{
    long n_old = old.end - old.start;
    long n_new = new.end - new.start;
    long most = MIN(n_old + n_new, ALIGN_EDITS_MAX);
    AUTO_FREE int32_t *reaches = xcalloc((most + 1) * (most + 2) / 2, sizeof(*reaches));
    for (long n_edits = 0; n_edits <= most; n_edits++) {
        for (long diagonal = -n_edits; diagonal <= n_edits; diagonal += 2) {
            long i = last_edit(reaches, n_edits, &(long){diagonal});
            while (i < n_old && i - diagonal < n_new &&
                   are_equal(job, old.start + i, new.start + i - diagonal))
                i++;
            *reach_of(reaches, n_edits, diagonal) = (int32_t)i;
            if (i == n_old && i - diagonal == n_new) {
                retrace(job, old.start, reaches, n_edits, diagonal);
                return true;
            }
        }
    }
    return false;
}

/* Neither stretch has a line that the other has. Each line goes with its likest, if that agrees. */
static void match_edited(const struct job *job, struct stretch old, struct stretch new)
{
    for (long i = old.start; i < old.end; i++) {
        long best = -1;
        size_t most = 0;
        for (long j = new.start; j < MIN(new.end, new.start + LOOKAHEAD_MAX); j++) {
            best = likeness(job, i, j) > most ? j : best;
            most = MAX(most, likeness(job, i, j));
        }
        for (long rival = i + 1; best >= 0 && rival < MIN(old.end, i + LOOKAHEAD_MAX); rival++)
            best = likeness(job, rival, best) > most ? -1 : best;
        if (best < 0)
            continue;
        job->new_of_old[i] = best;
        new.start = best + 1;
    }
}

static void match_gaps(const struct job *job, struct stretch old, struct stretch new)
{
    for (long i = old.start; i <= old.end; i++) {
        if (i < old.end && job->new_of_old[i] == ALIGN_LOST)
            continue;
        long next = i < old.end ? (long)job->new_of_old[i] : new.end;
        match_edited(job, (struct stretch){old.start, i}, (struct stretch){new.start, next});
        old.start = i + 1;
        new.start = next + 1;
    }
}

struct alignment align_lines(const struct lines *old_lines, const struct lines *new_lines)
{
    AUTO_LINES struct lines old_reduced = reduce(old_lines);
    AUTO_LINES struct lines new_reduced = reduce(new_lines);
    const struct job job = {&old_reduced, &new_reduced,
                            xcalloc(old_reduced.count, sizeof(uint32_t))};
    memset(job.new_of_old, 0xff, old_reduced.count * sizeof(uint32_t));
    struct stretch old = {0, (long)old_reduced.count};
    struct stretch new = {0, (long)new_reduced.count};
    while (old.start < old.end && new.start < new.end && are_equal(&job, old.start, new.start))
        job.new_of_old[old.start++] = new.start++;
    while (old.start < old.end && new.start < new.end && are_equal(&job, old.end - 1, new.end - 1))
        job.new_of_old[--old.end] = --new.end;
    if (old.start < old.end && new.start < new.end && match_equal(&job, old, new))
        match_gaps(&job, old, new);
    return (struct alignment){job.new_of_old, old_reduced.count,
                              old.start < old.end || new.start < new.end};
}
