/* Lets a program emit events for kperfd to trace or to trigger samples on. It is valid C and C++,
 * needs no library, and is safe in threads and signal handlers.
 *
 *     kdebug_trace(KDBG_EVENTID(DBG_APPS, 1, 1) | DBG_FUNC_START, id, size, 0, 0);
 *     kperf_signpost_begin("load");
 *     kperf_signpost_end("load");
 *
 * While nobody listens, a call tests two variables. Anywhere but on x86-64 Linux it does nothing.
 *
 * Compiled programs keep this protocol for ever:
 * - An event has a marker in a syscall's first argument register, the debug id in the second, and
 *   its arguments in the other four. With KPERF_KDEBUG_MARKER_NAMED, the first of those points to a
 *   string.
 * - While the semaphore of the module's USDT probe kperf:event is raised, an event passes through
 *   that probe, with the marker in rcx too and the address to go on from in r11. It makes no
 *   syscall, so no seccomp filter can object.
 * - If KPERF_KDEBUG is 1 in the environment, a module waits for that semaphore as it is loaded. If
 *   it waits in vain, an event is a write syscall, which fails: the marker is no descriptor.
 * - Under Valgrind, where a probe is fatal, an event is a getpid syscall, and nothing waits.
 * - In programs built with the first version of this header an event is a getpid syscall. It is
 *   made if KPERF_KDEBUG was 1, or while the semaphore of the probe kperf:kdebug is raised. */
#ifndef KPERF_KDEBUG_H
#define KPERF_KDEBUG_H

#define KPERF_KDEBUG_MARKER 0x6b64656275670001ULL
#define KPERF_KDEBUG_MARKER_NAMED 0x6b64656275670002ULL
#define KPERF_KDEBUG_SYSCALL 39
#define KPERF_KDEBUG_FALLBACK_SYSCALL 1
#define KPERF_KDEBUG_VARIABLE "KPERF_KDEBUG"
#define KPERF_KDEBUG_PROVIDER "kperf"
#define KPERF_KDEBUG_PROBE "kdebug"
#define KPERF_KDEBUG_EVENT_PROBE "event"
/* The longest wait for a listener, in cycles: about a third of a second. */
#define KPERF_KDEBUG_WAIT_CYCLES 1000000000ULL
/* A longer name is cut. */
#define KPERF_SIGNPOST_NAME_MAX 255

#define DBG_FUNC_NONE 0U
#define DBG_FUNC_START 1U
#define DBG_FUNC_END 2U

/* The class meant for programs, and its subclass for signposts. Events of class 7 are dropped. */
#define DBG_APPS 0x21U
#define DBG_APP_SIGNPOST 0x0aU

#define KDBG_EVENTID(class_, subclass, code) \
    (((0xffU & (class_)) << 24) | ((0xffU & (subclass)) << 16) | ((0x3fffU & (code)) << 2))

/* kperfd itself wants only the constants. */
#ifndef KPERF_KDEBUG_CONSTANTS_ONLY

#include <stdint.h>
#include <stdlib.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__linux__) && defined(__x86_64__) && defined(__GNUC__)

#define KPERF_KDEBUG_INLINE static __inline__ __attribute__((always_inline, unused))

/* Each executable or library has its own of these two. The kernel raises the semaphore. The state
 * is 0 until the environment has been read, and then has the bits below. */
#define KPERF_KDEBUG_ALWAYS 1 /* events are wanted even while the semaphore is down */
#define KPERF_KDEBUG_LOADED 2
#define KPERF_KDEBUG_VALGRIND 4
#define KPERF_KDEBUG_SHARED __attribute__((weak, visibility("hidden"), used))
extern unsigned short kperf_event_semaphore;
extern unsigned char kperf_event_state;
KPERF_KDEBUG_SHARED __attribute__((section(".probes"))) unsigned short kperf_event_semaphore = 0;
KPERF_KDEBUG_SHARED unsigned char kperf_event_state = 0;

KPERF_KDEBUG_INLINE int kperf_kdebug_is_probed(void)
{
    return __atomic_load_n(&kperf_event_semaphore, __ATOMIC_RELAXED) != 0;
}

KPERF_KDEBUG_INLINE unsigned kperf_kdebug_state(void)
{
    return __atomic_load_n(&kperf_event_state, __ATOMIC_RELAXED);
}

/* The module's one probe. The linker keeps one copy of it. */
#define KPERF_KDEBUG_STUB                                                             \
    ".ifndef kperf_event_stub\n"                                                      \
    ".pushsection .text.kperf_event_stub,\"axG\",@progbits,kperf_event_stub,comdat\n" \
    ".weak kperf_event_stub\n"                                                        \
    ".hidden kperf_event_stub\n"                                                      \
    "kperf_event_stub: nop\n"                                                         \
    ".byte 0x3e\n" /* notrack */                                                      \
    "jmp *%%r11\n"                                                                    \
    ".popsection\n"                                                                   \
    ".pushsection .note.stapsdt,\"G\",\"note\",kperf_event_stub,comdat\n"             \
    ".balign 4\n"                                                                     \
    ".4byte 992f-991f, 994f-993f, 3\n"                                                \
    "991: .asciz \"stapsdt\"\n"                                                       \
    "992: .balign 4\n"                                                                \
    "993: .8byte kperf_event_stub, 0, kperf_event_semaphore\n"                        \
    ".asciz \"" KPERF_KDEBUG_PROVIDER "\"\n"                                          \
    ".asciz \"" KPERF_KDEBUG_EVENT_PROBE "\"\n"                                       \
    ".asciz \"\"\n"                                                                   \
    "994: .balign 4\n"                                                                \
    ".popsection\n"                                                                   \
    ".endif\n"

/* The kernel raises the semaphore a moment before it writes its breakpoint. */
KPERF_KDEBUG_INLINE int kperf_kdebug_is_ready(void)
{
    unsigned first = 0;
    __asm__ __volatile__(KPERF_KDEBUG_STUB "movzbl kperf_event_stub(%%rip), %0\n" : "=r"(first));
    return kperf_kdebug_is_probed() && first != 0x90;
}

/* Valgrind's client request RUNNING_ON_VALGRIND. On a real CPU it changes nothing. */
KPERF_KDEBUG_INLINE int kperf_kdebug_is_under_valgrind(void)
{
    uint64_t request[6] = {0x1001, 0, 0, 0, 0, 0};
    uint64_t answer = 0;
    __asm__ __volatile__(".irp bits, 3, 13, 61, 51\n"
                         "rolq $\\bits, %%rdi\n"
                         ".endr\n"
                         "xchgq %%rbx, %%rbx\n"
                         : "+d"(answer)
                         : "a"(request)
                         : "cc", "memory");
    return answer != 0;
}

/* An event from an earlier constructor calls this too. It spins, since even a sleep is a syscall.
 */
static __attribute__((constructor, noinline)) void kperf_kdebug_load(void)
{
    const char *value = getenv(KPERF_KDEBUG_VARIABLE);
    int is_wanted = value && value[0] == '1';
    unsigned char state = KPERF_KDEBUG_LOADED;
    if (kperf_kdebug_state() != 0)
        return;
    if (kperf_kdebug_is_under_valgrind()) {
        state |= KPERF_KDEBUG_VALGRIND;
        if (is_wanted)
            state |= KPERF_KDEBUG_ALWAYS;
    } else if (is_wanted) {
        uint64_t start = __builtin_ia32_rdtsc();
        while (!kperf_kdebug_is_ready() &&
               __builtin_ia32_rdtsc() - start < KPERF_KDEBUG_WAIT_CYCLES)
            __asm__ __volatile__("pause");
        if (!kperf_kdebug_is_ready())
            state |= KPERF_KDEBUG_ALWAYS;
    }
    __atomic_store_n(&kperf_event_state, state, __ATOMIC_RELAXED);
}

/* Whether anybody listens. Test it first if an event's arguments are costly to compute. */
KPERF_KDEBUG_INLINE int kdebug_is_enabled(void)
{
    if (__builtin_expect(kperf_kdebug_state() != KPERF_KDEBUG_LOADED, 0)) {
        if (kperf_kdebug_state() == 0)
            kperf_kdebug_load();
        if (kperf_kdebug_state() & KPERF_KDEBUG_ALWAYS)
            return 1;
    }
    return __builtin_expect(kperf_kdebug_is_probed(), 0) != 0;
}

/* The marker is wiped afterwards, or the program's own next syscall might carry it. */
#define KPERF_KDEBUG_EMIT(marker, debugid, a, b, c, d)                                     \
    do {                                                                                   \
        uint64_t number_ = 0;                                                              \
        uint64_t id_ = (debugid);                                                          \
        if (kperf_kdebug_state() & KPERF_KDEBUG_VALGRIND)                                  \
            number_ = KPERF_KDEBUG_SYSCALL;                                                \
        else if (!kperf_kdebug_is_probed() && kperf_kdebug_state() & KPERF_KDEBUG_ALWAYS)  \
            number_ = KPERF_KDEBUG_FALLBACK_SYSCALL;                                       \
        __asm__ __volatile__(KPERF_KDEBUG_STUB "movq %4, %%r10\n"                          \
                                               "movq %5, %%r8\n"                           \
                                               "movq %6, %%r9\n"                           \
                                               "movabsq %1, %%rdi\n"                       \
                                               "testl %%eax, %%eax\n"                      \
                                               "jnz 996f\n"                                \
                                               "leaq 997f(%%rip), %%r11\n"                 \
                                               "movq %%rdi, %%rcx\n"                       \
                                               "jmp kperf_event_stub\n"                    \
                                               "996: syscall\n"                            \
                                               "997: xorl %%edi, %%edi\n"                  \
                             : "+a"(number_)                                               \
                             : "n"(marker), "S"(id_), "d"(a), "rme"(b), "rme"(c), "rme"(d) \
                             : "rcx", "rdi", "r8", "r9", "r10", "r11", "cc", "memory");    \
    } while (0)

KPERF_KDEBUG_INLINE void kdebug_trace(uint32_t debugid, uint64_t a, uint64_t b, uint64_t c,
                                      uint64_t d)
{
    if (kdebug_is_enabled())
        KPERF_KDEBUG_EMIT(KPERF_KDEBUG_MARKER, debugid, a, b, c, d);
}

KPERF_KDEBUG_INLINE void kperf_signpost(uint32_t function, const char *name)
{
    /* The kernel side cannot page the name in, so it is read here first. */
    const volatile char *text = name;
    const uint64_t zero = 0;
    uint64_t length = 0;
    if (!kdebug_is_enabled())
        return;
    while (text && text[length] != '\0' && length < KPERF_SIGNPOST_NAME_MAX)
        length++;
    KPERF_KDEBUG_EMIT(KPERF_KDEBUG_MARKER_NAMED,
                      KDBG_EVENTID(DBG_APPS, DBG_APP_SIGNPOST, 0) | function, name, length, zero,
                      zero);
}

#else

#define KPERF_KDEBUG_INLINE static inline

KPERF_KDEBUG_INLINE int kdebug_is_enabled(void)
{
    return 0;
}

KPERF_KDEBUG_INLINE void kdebug_trace(uint32_t debugid, uint64_t a, uint64_t b, uint64_t c,
                                      uint64_t d)
{
    (void)debugid, (void)a, (void)b, (void)c, (void)d;
}

KPERF_KDEBUG_INLINE void kperf_signpost(uint32_t function, const char *name)
{
    (void)function, (void)name;
}

#endif

/* An end belongs to the same thread's latest start of the same name. */
KPERF_KDEBUG_INLINE void kperf_signpost_begin(const char *name)
{
    kperf_signpost(DBG_FUNC_START, name);
}

KPERF_KDEBUG_INLINE void kperf_signpost_end(const char *name)
{
    kperf_signpost(DBG_FUNC_END, name);
}

#ifdef __cplusplus
}
#endif

#endif
#endif
