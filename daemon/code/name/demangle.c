#include "daemon/code/name/demangle.h"

#include "daemon/host/alarm.h"
#include "proto/base/duration.h"
#include "proto/base/text.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/param.h>

/* libiberty keeps its work on the stack, and so by default refuses C++ names of over 1,024 bytes.
 * The usual 8 MiB are ample up to this length; a longer name gets a thread with a larger stack. */
#define SHORT_NAME_MAX (8 * KIB)
#define STACK_PER_CHARACTER 1024
/* Back references can also make it search exponentially, without writing. Then the name stays
 * mangled. */
#define DEMANGLING_TIME_MAX (50 * MILLISECOND)

struct job {
    const char *mangled;
    struct buffer *out;
    size_t start; /* of the name in OUT */
    bool done;
    struct alarm alarm;
    sigjmp_buf exit;
};

/* Process-wide: a signal's handler leaves this job, on its own thread. */
static __thread struct job *volatile interruptible;

/* Back references let a short name grow exponentially, so the demangler is left at the limit. */
static void append_piece(const char *piece, size_t length, void *user)
{
    struct job *job = user;
    size_t room = NAME_BYTES_MAX + 1 - (job->out->length - job->start);
    buffer_append(job->out, piece, MIN(length, room));
    if (length < room)
        return;
    job->done = true;
    siglongjmp(job->exit, 1);
}

static void on_alarm(int number)
{
    struct job *job = TAKE(interruptible);
    if (job)
        siglongjmp(job->exit, 1);
}

/* Rust comes first, because its legacy names are also valid C++. */
static void demangle(struct job *job)
{
    job->done = rust_demangle_callback(job->mangled, 0, append_piece, job);
    if (job->done)
        return;
    job->out->length = job->start;
    alarm_set(&job->alarm, CLOCK_THREAD_CPUTIME_ID, DEMANGLING_TIME_MAX, on_alarm);
    interruptible = job;
    job->done = cplus_demangle_v3_callback(job->mangled, DMGL_NO_RECURSE_LIMIT, append_piece, job);
}

static void *run(void *user)
{
    struct job *job = user;
    /* With this room nothing is allocated while the alarm can interrupt. */
    buffer_reserve(job->out, NAME_BYTES_MAX + 1);
    if (sigsetjmp(job->exit, true) == 0)
        demangle(job);
    interruptible = NULL;
    alarm_done(&job->alarm);
    return NULL;
}

static void run_on_large_stack(struct job *job, size_t length)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 4 * MIB + length * STACK_PER_CHARACTER);
    pthread_t thread;
    if (pthread_create(&thread, &attributes, run, job) == 0)
        pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

static bool is_copy_suffix(const char *dot)
{
    static const char *const suffixes[] = {".cold",     ".part",       ".isra", ".constprop",
                                           ".lto_priv", ".localalias", ".llvm", ".__uniq",
                                           ".__part",   ".specialized"};
    ARRAY_FOREACH (suffix, suffixes, ARRAY_LENGTH(suffixes)) {
        const char *rest = text_after(dot, *suffix);
        if (rest && (rest[0] == '\0' || rest[0] == '@' ||
                     (rest[0] == '.' && isdigit((unsigned char)rest[1]))))
            return true;
    }
    return false;
}

static size_t length_without_suffixes(const char *name)
{
    size_t length = name[0] != '\0' ? 1 + strcspn(name + 1, "@") : 0;
    for (size_t at = 1; at < length; at++)
        if (name[at] == '.' && is_copy_suffix(name + at))
            return at;
    return length;
}

void demangle_append(const char *symbol, struct buffer *out)
{
    size_t length = length_without_suffixes(symbol);
    bool is_mangled = text_after(symbol, "_Z") || text_after(symbol, "_R");
    AUTO_FREE char *name =
        is_mangled && length <= MANGLED_NAME_MAX ? xstrndup(symbol, length) : NULL;
    struct job job = {.mangled = name, .out = out, .start = out->length};
    if (name && length <= SHORT_NAME_MAX)
        run(&job);
    else if (name)
        run_on_large_stack(&job, length);

    if (job.done) {
        shorten(out, job.start, NAME_BYTES_MAX, symbol, length);
    } else {
        out->length = job.start;
        shorten_append(out, symbol, length, NAME_BYTES_MAX);
    }
}
