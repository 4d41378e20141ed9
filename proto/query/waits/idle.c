#include "proto/query/waits/idle.h"

#include "proto/query/place.h"
#include "proto/query/waits/manner.h"
#include "proto/query/waits/path.h"

#include <sys/param.h>

#define THREAD_SITES_MAX 8
#define THREAD_WAITS_KEPT 3
#define SITE_PEERS_MAX 8
/* A thread that has waited somewhere this often comes back to it. */
#define USUAL_WAITS 3
/* Fewer samples say nothing about where a thread works. */
#define WORK_SAMPLES_MIN 20
/* A loop is no more calls than this away from its own wait. */
#define LOOP_REACH 8
/* Processes are of one family if they share this many outermost functions. */
#define FAMILY_STEPS 2
/* A wait is shallow if one of its family is this many calls deeper. */
#define FAMILY_MARGIN 3
/* A shared library's own thread waits for work this near its root. */
#define HELPER_CALLS_MAX 3
#define NAMING_CALLS_MAX 5
#define STEP_COST (sizeof(struct call_step) + sizeof(uint64_t))

const char *const idleness_names[IDLE_COUNT] = {
    [IDLE_FOR_WORK] = "work",
    [IDLE_SLEEP] = "sleep",
    [IDLE_JOIN] = "join",
    [IDLE_SEEN_ELSEWHERE] = "other_wait",
};

struct family {
    uint32_t deepest; /* of its waits, in calls */
    uint32_t pid;     /* whose that is */
};

/* A manner of waiting, at one stack, in any thread. */
struct wait_site {
    enum manner manner;
    bool has_stack;
    bool is_in_libraries;
    bool is_in_main_thread;
    uint32_t pid; /* of its first wait */
    uint32_t n_threads;
    uint64_t n_waits;
    uint64_t n_at_edge; /* of the session, where a wait is of unknown length */
    uint64_t n_timed_out;
    uint64_t total;
    uint64_t seen_elsewhere; /* the part of the total */
    char *function;
    const struct family *family;
    const struct wait_site *peers[SITE_PEERS_MAX]; /* where its threads also wait */
    size_t n_peers;
    uint64_t *work; /* samples of its threads, by how many steps they share with it */
    uint32_t length;
    struct call_step steps[];
};

struct known_thread {
    struct wait_site *sites[THREAD_SITES_MAX]; /* the latest first */
    struct past_wait {
        struct wait_site *site;
        uint64_t end;
        uint64_t duration;
        bool is_seen_elsewhere;
    } waits[THREAD_WAITS_KEPT];
};

static struct known_thread *find_thread(const struct idle_judge *judge,
                                        const struct stream_thread *thread)
{
    uint64_t key = thread ? thread_key(thread) : 0;
    return key != 0 ? TABLE_FIND(&judge->threads, key) : NULL;
}

static uint32_t calls_to(const struct wait_site *site, uint32_t length)
{
    return length > 0 ? site->steps[length - 1].n_called : 0;
}

static uint64_t work_sharing(const struct wait_site *site, uint32_t n_steps)
{
    uint64_t count = 0;
    for (uint32_t shared = n_steps; shared <= site->length; shared++)
        count += site->work[shared];
    return count;
}

static bool is_most(uint64_t part, uint64_t whole)
{
    return whole >= WORK_SAMPLES_MIN && part > whole / 2;
}

/* Whether SITE looks like a part of the work that a loop finds by waiting at HOME: it is deeper, or
 * in the branch that has most of the work. */
static bool is_beneath(const struct wait_site *site, const struct wait_site *home)
{
    uint32_t shared = call_path_shared(site->steps, site->length, home->steps, home->length);
    return site->length > home->length ||
           is_most(work_sharing(site, shared + 1), work_sharing(site, 0));
}

/* Most of the work parts from the site's stack too far out for it to be that loop's own wait. */
static bool is_far_from_loop(const struct wait_site *site)
{
    uint32_t near = 0;
    while (calls_to(site, site->length) - calls_to(site, near) > LOOP_REACH)
        near++;
    return is_most(work_sharing(site, 0) - work_sharing(site, near), work_sharing(site, 0));
}

static bool is_usual(const struct wait_site *site)
{
    return site->n_waits >= USUAL_WAITS || site->n_at_edge > 0;
}

static bool has_peer_beneath(const struct wait_site *site)
{
    ARRAY_FOREACH (peer, site->peers, site->n_peers)
        if (is_beneath(*peer, site))
            return true;
    return false;
}

static bool is_shallow_in_family(const struct wait_site *site)
{
    return site->family && site->family->pid != site->pid &&
           site->family->deepest >= calls_to(site, site->length) + FAMILY_MARGIN;
}

/* The verdict, but for whether the wait is inside some work. */
static enum idleness judge_alone(const struct wait_site *site)
{
    bool is_librarys = site->has_stack && site->length == 0;
    bool is_loop = is_librarys || (is_usual(site) && has_peer_beneath(site));
    switch (site->manner) {
    case MANNER_SLEEP:
        return IDLE_SLEEP;
    case MANNER_JOIN:
        return IDLE_JOIN;
    case MANNER_NOTHING:
    case MANNER_WORK:
        return IDLE_FOR_WORK;
    case MANNER_EVENTS:
        is_loop |= is_usual(site) || site->n_threads > 1 || site->n_timed_out > 0 ||
                   is_shallow_in_family(site);
        __attribute__((fallthrough));
    case MANNER_SIGNAL:
        is_loop |= !site->is_in_main_thread && site->length > 0 &&
                   calls_to(site, site->length) <= (site->is_in_libraries ? HELPER_CALLS_MAX : 1);
        __attribute__((fallthrough));
    case MANNER_INPUT:
        return is_loop ? IDLE_FOR_WORK : IDLE_NOT;
    default:
        return IDLE_NOT;
    }
}

static bool is_home(const struct wait_site *site)
{
    enum idleness verdict = judge_alone(site);
    return verdict == IDLE_FOR_WORK
               ? is_usual(site) || site->manner == MANNER_WORK || site->length == 0
               : verdict == IDLE_SLEEP && site->n_waits >= USUAL_WAITS;
}

/* Where each request has a thread of its own, threads pass through and do not come back. */
static bool is_passed_through(const struct wait_site *site)
{
    return site->manner == MANNER_SLEEP && !site->is_in_main_thread &&
           site->n_threads > MAX(site->n_at_edge, 1) &&
           site->n_waits < USUAL_WAITS * (uint64_t)site->n_threads;
}

static bool is_inside_work(const struct wait_site *site)
{
    ARRAY_FOREACH (peer, site->peers, site->n_peers)
        if ((*peer)->has_stack && is_home(*peer) && is_beneath(site, *peer))
            return true;
    return is_far_from_loop(site) || is_passed_through(site);
}

enum idleness idle_verdict(const struct wait_site *site)
{
    if (!site)
        return IDLE_NOT;
    enum idleness verdict = judge_alone(site);
    if (verdict != IDLE_NOT && !is_inside_work(site))
        return verdict;
    return site->seen_elsewhere > site->total - site->total / 10 ? IDLE_SEEN_ELSEWHERE : IDLE_NOT;
}

bool idle_covers(const struct stall *stall, uint64_t threshold)
{
    return stall->runnable < threshold && idle_verdict(stall->site) != IDLE_NOT;
}

const char *idle_site_function(const struct wait_site *site)
{
    return site->function;
}

void idle_add_sample(struct idle_judge *judge, const struct stream_record *sample)
{
    const struct known_thread *thread = find_thread(judge, sample->thread);
    if (!thread || !sample->whole_ustack || sample->whole_ustack->end != STACK_END_ROOT ||
        (sample->trigger != TRIGGER_TIMER && sample->trigger != TRIGGER_PET) ||
        span_member(sample->json, "off_cpu").text)
        return;
    struct call_path path;
    call_path_read(&path, sample->whole_ustack);
    for (size_t i = 0; i < THREAD_SITES_MAX && thread->sites[i] && path.length > 0; i++) {
        struct wait_site *site = thread->sites[i];
        site->work[call_path_shared(site->steps, site->length, path.steps, path.length)]++;
    }
}

static const struct family *join_family(struct idle_judge *judge, const struct wait_site *site)
{
    if (site->length < FAMILY_STEPS || site->manner == MANNER_CPU)
        return NULL;
    uint32_t key = site->steps[FAMILY_STEPS - 1].hash;
    struct family *family = TABLE_INSERT(&judge->families, key, struct family, NULL);
    if (calls_to(site, site->length) > family->deepest)
        *family = (struct family){calls_to(site, site->length), site->pid};
    return family;
}

static const char *name_site(const struct stream_stack *stack)
{
    const char *functions[NAMING_CALLS_MAX] = {0};
    size_t count = place_trail(stack, true, functions, NAMING_CALLS_MAX);
    ARRAY_FOREACH (function, functions, count)
        if (!place_only_waits(*function))
            return *function;
    return functions[0];
}

static struct wait_site *find_site(struct idle_judge *judge, const struct stream_record *record,
                                   struct stall *stall)
{
    const struct stream_stack *stack = record->whole_ustack;
    struct call_path path;
    call_path_read(&path, stack);
    enum manner manner = manner_of(stall, stack, path.has_language);
    stall->place_key = call_path_identify(stack ?: record->kstack, path.has_language, manner);
    struct wait_site *site = TABLE_FIND(&judge->sites, stall->place_key);
    if (site || table_count(&judge->sites) >= IDLE_SITES_MAX)
        return site;

    size_t size = path.length * sizeof(*path.steps);
    const char *function = name_site(stack);
    site = table_insert(&judge->sites, &stall->place_key, sizeof(stall->place_key),
                        sizeof(*site) + size, NULL);
    *site = (struct wait_site){
        .manner = manner,
        .has_stack =
            stack && stack->n_frames > 0 && (stack->end == STACK_END_ROOT || path.length > 0),
        .is_in_libraries = path.is_in_libraries,
        .pid = record->thread->pid,
        .function = function ? xstrndup(function, strnlen(function, STREAM_LABEL_MAX)) : NULL,
        .work = xcalloc(path.length + 1, sizeof(*site->work)),
        .length = path.length};
    memcpy(site->steps, path.steps, size);
    site->family = join_family(judge, site);
    return site;
}

/* With no room, it takes the place of the one that has been waited at least. */
static void add_peer(struct wait_site *site, const struct wait_site *peer)
{
    const struct wait_site **rarest = site->peers;
    ARRAY_FOREACH (known, site->peers, site->n_peers) {
        if (*known == peer)
            return;
        rarest = (*known)->n_waits < (*rarest)->n_waits ? known : rarest;
    }
    *(site->n_peers < SITE_PEERS_MAX ? &site->peers[site->n_peers++] : rarest) = peer;
}

static void visit(struct known_thread *thread, struct wait_site *site)
{
    size_t rank = 0;
    while (rank < THREAD_SITES_MAX - 1 && thread->sites[rank] && thread->sites[rank] != site)
        rank++;
    site->n_threads += thread->sites[rank] != site;
    memmove(thread->sites + 1, thread->sites, rank * sizeof(struct wait_site *));
    thread->sites[0] = site;
    for (size_t i = 1; i < THREAD_SITES_MAX && thread->sites[i]; i++) {
        struct wait_site *other = thread->sites[i];
        /* After an exec, a thread's waits have nothing to do with each other. */
        if (site->length > 0 && other->length > 0 && site->steps[0].hash != other->steps[0].hash)
            continue;
        add_peer(site, other);
        add_peer(other, site);
    }
}

/* The wait that the waker was itself in for most of STALL, or null. */
static struct past_wait *find_cause(const struct idle_judge *judge, const struct stall *stall)
{
    struct known_thread *waker = find_thread(judge, stall->waker.thread);
    uint64_t start = stall->time - MIN(stall->time, stall->duration);
    ARRAY_FOREACH (wait, waker ? waker->waits : NULL, THREAD_WAITS_KEPT) {
        uint64_t from = MAX(start, wait->end - MIN(wait->end, wait->duration));
        if (wait->site && wait->end > from &&
            wait->end - from > stall->blocked - stall->blocked / 4)
            return wait;
    }
    return NULL;
}

/* Of two waits for the same thing, the one that says more is kept. That is the wait that a sleep
 * holds up, or the wait of a thread that another's outermost function has handed its work to. */
static void follow_cause(struct wait_site *site, struct stall *stall, struct past_wait *cause)
{
    enum idleness verdict = idle_verdict(cause->site);
    if (verdict != IDLE_FOR_WORK && verdict != IDLE_JOIN)
        stall->cause = cause->site;
    if (cause->site->manner == MANNER_SLEEP) {
        if (!cause->is_seen_elsewhere && idle_verdict(site) == IDLE_NOT)
            cause->site->seen_elsewhere += cause->duration;
        cause->is_seen_elsewhere |= idle_verdict(site) == IDLE_NOT;
    } else if (site->manner == MANNER_RESULT && calls_to(site, site->length) == 1 &&
               verdict == IDLE_NOT) {
        site->seen_elsewhere += stall->duration;
    }
}

void idle_add_stall(struct idle_judge *judge, const struct stream_record *record,
                    struct stall *stall, struct allowance *allowance)
{
    size_t n_sites = table_count(&judge->sites);
    struct wait_site *site = find_site(judge, record, stall);
    if (site && table_count(&judge->sites) > n_sites)
        allowance_spend(allowance, ACCOUNT_MEMORY,
                        (double)(sizeof(*site) + site->length * STEP_COST));
    allowance_spend(allowance, ACCOUNT_STACKS,
                    (double)(ALLOWANCE_FRAME_COST * sample_key_depth(&stall->where)));
    stall->site = site;
    if (!site)
        return;
    site->n_waits++;
    site->n_timed_out += stall_has_timed_out(stall);
    site->total += stall->duration;
    site->n_at_edge += stall->began_earlier || stall->is_unfinished;
    site->is_in_main_thread |= record->thread->tid == record->thread->pid;
    if (site->manner == MANNER_CPU)
        return;

    if (table_count(&judge->threads) >= IDLE_THREADS_MAX)
        table_done(&judge->threads);
    uint64_t key = thread_key(record->thread);
    struct known_thread *thread = TABLE_INSERT(&judge->threads, key, struct known_thread, NULL);
    visit(thread, site);
    struct past_wait *cause = find_cause(judge, stall);
    if (cause)
        follow_cause(site, stall, cause);
    memmove(thread->waits + 1, thread->waits, (THREAD_WAITS_KEPT - 1) * sizeof(*thread->waits));
    thread->waits[0] = (struct past_wait){site, stall->time, stall->duration};
}

void idle_judge_done(struct idle_judge *judge)
{
    TABLE_FOREACH (struct wait_site, site, &judge->sites) {
        free(site->function);
        free(site->work);
    }
    table_done(&judge->sites);
    table_done(&judge->threads);
    table_done(&judge->families);
}
