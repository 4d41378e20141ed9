#include "proto/query/waits/manner.h"

#include "proto/base/text.h"
#include "proto/query/place.h"

#include <ctype.h>

/* A program's lock may be this many calls away from the wait, inlined ones apart. */
#define LOCK_FRAMES 6
#define WORD_SIZE 24

/* Each word of a list is between spaces. */
static const char *const syscalls_by_manner[] = {
    [MANNER_INPUT] = " read readv recv recvfrom recvmsg recvmmsg recvmmsg_time64 ",
    [MANNER_SIGNAL] = " futex futex_time64 futex_wait futex_waitv ",
    [MANNER_EVENTS] = (" epoll_wait epoll_pwait epoll_pwait2 poll ppoll ppoll_time64 select"
                       " _newselect pselect6 pselect6_time64 io_uring_enter "),
    [MANNER_WORK] = " accept accept4 pause rt_sigsuspend rt_sigtimedwait msgrcv mq_timedreceive ",
    [MANNER_SLEEP] = " nanosleep clock_nanosleep clock_nanosleep_time64 restart_syscall ",
    [MANNER_JOIN] = " wait4 waitid waitpid ",
};

enum hint {
    HINT_LOCK,
    HINT_ACQUIRE,
    HINT_RESULT,
    HINT_JOIN,
    HINT_SLEEP,
    HINT_QUEUE,
    HINT_GET,
    HINT_WORK,
    HINT_COUNT,
};

static const struct {
    const char *words;
    bool in_scope_too; /* a class or a namespace may have it */
} hints[HINT_COUNT] = {
    [HINT_LOCK] = {" lock mutex rdlock wrlock timedlock clocklock "},
    [HINT_ACQUIRE] = {" acquire "},
    [HINT_RESULT] = {" future result reply response push put enqueue offer submit ", true},
    [HINT_JOIN] = {" join clockjoin timedjoin "},
    [HINT_SLEEP] = {" sleep usleep msleep nanosleep "},
    [HINT_QUEUE] = {" queue dequeue pop take idle ", true},
    [HINT_GET] = {" get next wait await "},
    [HINT_WORK] = {" work job jobs task tasks request "},
};

#define HAS(found, hint) ((found) >> (hint)&1)

static bool is_listed(const char *word, const char *list)
{
    size_t length = strlen(word);
    const char *found = list && length > 0 ? strstr(list, word) : NULL;
    while (found && (found == list || found[-1] != ' ' || found[length] != ' '))
        found = strstr(found + 1, word);
    return found != NULL;
}

/* Copies the word at AT in lower case, and returns its end. A capital begins another. */
static const char *read_word(const char *at, char word[WORD_SIZE])
{
    size_t length = 0;
    do {
        if (length < WORD_SIZE - 1)
            word[length++] = (char)tolower((unsigned char)*at);
        at++;
    } while (islower((unsigned char)*at));
    word[length] = '\0';
    return at;
}

/* A bit for each hint among the words of NAME. Template arguments have none. */
static unsigned hints_in(const char *name)
{
    unsigned in_scope = 0;
    unsigned in_last_part = 0;
    int nesting = 0;
    char word[WORD_SIZE];
    for (const char *at = name; *at && at - name < STREAM_LABEL_MAX;) {
        if (nesting > 0 || !isalpha((unsigned char)*at)) {
            nesting += (*at == '<') - (*at == '>');
            in_last_part = nesting == 0 && strchr(".:", *at) ? 0 : in_last_part;
            at++;
            continue;
        }
        at = read_word(at, word);
        for (int hint = 0; hint < HINT_COUNT; hint++)
            if (is_listed(word, hints[hint].words))
                *(hints[hint].in_scope_too ? &in_scope : &in_last_part) |= 1U << hint;
    }
    return in_scope | in_last_part;
}

struct reading {
    unsigned nearest; /* the hints of the program's innermost function, and of what that called */
    unsigned called;  /* of the latter alone */
    bool has_lock;
    bool has_sleep;
    bool is_direct; /* a language's own function waits with no library between */
};

/* A language's library builds queues from locks, so only the function that was called speaks. */
static struct reading read_stack(const struct stream_stack *stack, bool has_language)
{
    struct reading reading = {.is_direct = has_language};
    struct stack_cursor at = stack_begin(stack);
    int n_own = 0;
    bool is_past_library = false;
    for (int i = 0; i < PLACE_SKIPPED_MAX && at.depth > 0 && n_own < LOCK_FRAMES; i++) {
        const struct stream_frame *frame = stack_next(&at);
        bool is_own = place_is_own(frame, has_language);
        bool is_library = !is_own && !is_past_library && !frame->is_machinery;
        unsigned found = is_own || is_library ? hints_in(frame->function) : 0;
        if (is_library && frame->language != LANGUAGE_NONE) {
            reading.called = found;
            reading.is_direct = false;
        } else if (is_library) {
            reading.called |= found;
        } else if (is_own) {
            reading.nearest |= is_past_library ? 0 : found;
            reading.has_lock |= HAS(found, HINT_LOCK);
            reading.has_sleep |= HAS(found, HINT_SLEEP) && strstr(frame->function, "sleep");
            n_own += !frame->inlined || has_language;
            is_past_library = true;
        }
    }
    if (!is_past_library)
        return (struct reading){0};
    reading.nearest |= reading.called;
    reading.has_lock |= HAS(reading.called, HINT_LOCK) || HAS(reading.called, HINT_ACQUIRE);
    reading.has_sleep |= HAS(reading.called, HINT_SLEEP);
    return reading;
}

static enum manner manner_of_syscall(const char *name)
{
    for (size_t manner = 0; name && manner < ARRAY_LENGTH(syscalls_by_manner); manner++)
        if (is_listed(name, syscalls_by_manner[manner]))
            return manner;
    return MANNER_BUSY;
}

static enum manner manner_of_descriptor(const struct stall *stall)
{
    const char *name = stall->descriptor;
    if (stall->role != DESCRIPTOR_ROLE_NONE)
        return stall->role == DESCRIPTOR_ROLE_OUTGOING ? MANNER_BUSY : MANNER_WORK;
    if (text_after(name, "/dev/pts/") || text_after(name, "/dev/tty"))
        return MANNER_WORK;
    if (text_after(name, "anonymous:"))
        return MANNER_EVENTS;
    return name[0] == '/' || name[0] == '.' ? MANNER_BUSY : MANNER_INPUT;
}

static enum manner manner_by_names(const struct stall *stall, enum manner manner,
                                   struct reading reading)
{
    bool is_futex = manner == MANNER_SIGNAL;
    if (reading.has_sleep && stall_has_timed_out(stall) && !stall->descriptor)
        return MANNER_SLEEP;
    if (is_futex && (stall->is_waker_exiting || HAS(reading.nearest, HINT_JOIN)))
        return MANNER_JOIN;
    if (reading.has_lock || (is_futex && reading.is_direct))
        return MANNER_BUSY;
    if (HAS(reading.nearest, HINT_RESULT))
        return MANNER_RESULT;
    if (HAS(reading.nearest, HINT_QUEUE) ||
        (HAS(reading.nearest, HINT_GET) && HAS(reading.nearest, HINT_WORK)))
        return MANNER_WORK;
    return manner;
}

enum manner manner_of(const struct stall *stall, const struct stream_stack *stack,
                      bool has_language)
{
    if (stall->runnable >= stall->blocked)
        return MANNER_CPU;
    if (stall->is_idle_kernel_thread)
        return MANNER_NOTHING;
    enum manner manner = stall->is_for_gil ? MANNER_BUSY : manner_of_syscall(stall->syscall);
    if (stall->descriptor && (manner == MANNER_INPUT || manner == MANNER_EVENTS))
        manner = manner_of_descriptor(stall);
    if (manner == MANNER_INPUT || manner == MANNER_SIGNAL || manner == MANNER_EVENTS)
        return manner_by_names(stall, manner, read_stack(stack, has_language));
    return manner;
}
