#include "daemon/worker/name/demangle.h"

#include "proto/util/text.h"

#include <ctype.h>
#include <libiberty/demangle.h>
#include <pthread.h>
#include <setjmp.h>

/* libiberty keeps its work on the stack, and so by default refuses C++ names of over 1,024 bytes.
 * The usual 8 MiB are ample up to this length; a longer name gets a thread with a larger stack. */
#define SHORT_NAME_MAX (8 * KIB)
#define STACK_PER_CHARACTER 1024

struct job {
    const char *mangled;
    struct buffer *out;
    size_t start; /* of the name in OUT */
    bool done;
    jmp_buf too_long;
};

/* Back references let a short name grow exponentially, so the demangler is left at the limit. */
static void append_piece(const char *piece, size_t length, void *user)
{
    struct job *job = user;
    buffer_append(job->out, piece, length);
    if (job->out->length - job->start > FUNCTION_NAME_MAX)
        longjmp(job->too_long, 1);
}

static void *run(void *user)
{
    struct job *job = user;
    job->done = true;
    if (setjmp(job->too_long) != 0)
        return NULL;
    /* Rust comes first, because its legacy names are also valid C++. */
    if (rust_demangle_callback(job->mangled, 0, append_piece, job))
        return NULL;
    job->out->length = job->start;
    job->done = cplus_demangle_v3_callback(job->mangled, DMGL_NO_RECURSE_LIMIT, append_piece, job);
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
        if (rest && (rest[0] == '\0' || (rest[0] == '.' && isdigit((unsigned char)rest[1]))))
            return true;
    }
    return false;
}

static void cut_suffixes(char *name)
{
    char *version = name[0] != '\0' ? strchr(name + 1, '@') : NULL;
    if (version)
        *version = '\0';
    for (char *dot = name; dot[0] != '\0' && (dot = strchr(dot + 1, '.'));)
        if (is_copy_suffix(dot))
            *dot = '\0';
}

void demangle_append(const char *symbol, struct buffer *out)
{
    AUTO_FREE char *name = xstrndup(symbol, FUNCTION_NAME_MAX + 1);
    cut_suffixes(name);
    size_t length = strlen(name);
    struct job job = {.mangled = name, .out = out, .start = out->length};
    bool is_mangled = text_after(name, "_Z") || text_after(name, "_R");
    if (is_mangled && length <= SHORT_NAME_MAX)
        run(&job);
    else if (is_mangled && length <= FUNCTION_NAME_MAX)
        run_on_large_stack(&job, length);

    if (!job.done) {
        out->length = job.start;
        buffer_append(out, name, length);
    }
    if (out->length - job.start > FUNCTION_NAME_MAX) {
        out->length = job.start + FUNCTION_NAME_MAX;
        buffer_append_string(out, "...");
    }
}
