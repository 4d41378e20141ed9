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
    char *mangled;
    size_t length;
    bool with_parameters;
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

static bool is_d(const char *symbol)
{
    return text_after(symbol, "_D") && (isdigit((unsigned char)symbol[2]) ||
                                        text_equal(symbol, "_Dmain") || text_after(symbol, "_DTi"));
}

/* D's demangler allocates, so it cannot be left. It gives up when it finds its input blank. */
static void on_alarm(int number)
{
    struct job *job = TAKE(interruptible);
    if (job && is_d(job->mangled))
        memset(job->mangled, 0, job->length);
    else if (job)
        siglongjmp(job->exit, 1);
}

/* Where the last list in parentheses begins, or LENGTH. */
static size_t parameters_start(const char *name, size_t length)
{
    size_t depth = 0;
    for (size_t at = length; at-- > 0;) {
        depth += name[at] == ')';
        if (name[at] == '(' && depth > 0 && --depth == 0)
            return at;
    }
    return length;
}

static void demangle_d(struct job *job)
{
    AUTO_FREE char *name = dlang_demangle(job->mangled, 0);
    job->done = TAKE(interruptible) && name;
    if (!job->done)
        return;
    size_t length = job->with_parameters ? strlen(name) : parameters_start(name, strlen(name));
    buffer_append(job->out, name, MIN(length, NAME_BYTES_MAX + 1));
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
    int options = DMGL_NO_RECURSE_LIMIT | (job->with_parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0);
    if (is_d(job->mangled))
        demangle_d(job);
    else
        job->done = cplus_demangle_v3_callback(job->mangled, options, append_piece, job);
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

bool demangle_applies(const char *symbol)
{
    return text_after(symbol, "_Z") || text_after(symbol, "_R") || is_d(symbol);
}

/* Where "17h", 16 digits and "E" end a legacy name, or null. */
static const char *find_hash(const char *symbol)
{
    size_t length = demangle_base_length(symbol);
    const char *hash =
        text_after(symbol, "_ZN") && length > 20 ? text_after(symbol + length - 20, "17h") : NULL;
    return hash && strspn(hash, "0123456789abcdef") == 16 && hash[16] == 'E' ? hash : NULL;
}

bool demangle_has_hash(const char *symbol)
{
    return find_hash(symbol) != NULL;
}

size_t demangle_base_length(const char *name)
{
    size_t length = name[0] != '\0' ? 1 + strcspn(name + 1, "@") : 0;
    for (size_t at = 1; at < length; at++)
        if (name[at] == '.' && is_copy_suffix(name + at))
            return at;
    return length;
}

/* Returns false, having appended nothing, for a symbol that cannot be demangled. */
static bool append(const char *symbol, size_t length, bool with_parameters, struct buffer *out)
{
    if (!demangle_applies(symbol) || length > MANGLED_NAME_MAX)
        return false;
    AUTO_FREE char *name = xstrndup(symbol, length);
    struct job job = {name, length, with_parameters, out, .start = out->length};
    if (length <= SHORT_NAME_MAX)
        run(&job);
    else
        run_on_large_stack(&job, length);
    if (job.done)
        shorten(out, job.start, NAME_BYTES_MAX, symbol, length);
    else
        out->length = job.start;
    return job.done;
}

void demangle_append(const char *symbol, struct buffer *out)
{
    size_t length = demangle_base_length(symbol);
    if (!append(symbol, length, false, out))
        shorten_append(out, symbol, length, NAME_BYTES_MAX);
}

static void append_parameters(const char *symbol, struct buffer *out)
{
    AUTO_BUFFER struct buffer whole = {0};
    if (text_after(symbol, "_R") || !append(symbol, strcspn(symbol, ".@"), true, &whole))
        return;
    const char *text = buffer_string(&whole);
    size_t start = shorten_has_cut(text) ? (size_t)(strrchr(text, '#') - text)
                                         : parameters_start(text, whole.length);
    shorten_append(out, text + start, whole.length - start, SUFFIX_BYTES_MAX);
}

void demangle_append_suffix(const char *symbol, struct buffer *out)
{
    const char *hash = find_hash(symbol);
    if (hash) {
        buffer_printf(out, "::h%.16s", hash);
        return;
    }
    append_parameters(symbol, out);
    /* Link-time optimisation numbers the private functions that would otherwise clash. */
    const char *rest = symbol + demangle_base_length(symbol);
    const char *number = text_after(rest, ".lto_priv.") ?: text_after(rest, ".llvm.");
    if (number)
        buffer_append(out, rest, number - rest + MIN(strspn(number, "0123456789"), 20));
}
