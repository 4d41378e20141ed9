/* Names the work that a thread is doing, for kperfd's `dispatch` sampler.
 *
 *     kperf_queue_enter(17, "app.db");
 *     job->run(job);
 *     kperf_queue_leave();
 *
 * There is nothing to link. Each call is a few stores to a thread-local slot, and is safe in a
 * signal handler. The profiler finds the slot through an ELF note, so stripping does not hide it.
 */
#ifndef KPERF_QUEUE_H
#define KPERF_QUEUE_H

#include <stdint.h>

#define KPERF_QUEUE_NOTE_NAME "kperf"
#define KPERF_QUEUE_NOTE_TYPE 0x51

/* The profiler reads this layout. A sample can fall between any two stores, so the other members
 * count only while `self` holds the slot's own address. */
struct kperf_queue_slot {
    const volatile void *self;
    uint64_t serial;
    const char *label;
};

#if defined(__linux__) && defined(__x86_64__) && defined(__LP64__) && !defined(KPERF_QUEUE_DISABLE)

#ifdef __cplusplus
extern "C" {
#endif

/* Weak, so that every file may define them. In the initial-exec model, the slot lies at the same
 * distance from each thread's thread pointer. */
extern __thread volatile struct kperf_queue_slot kperf_queue_current;
extern uintptr_t kperf_queue_distance;
__attribute__((
    weak, visibility("default"),
    tls_model("initial-exec"))) __thread volatile struct kperf_queue_slot kperf_queue_current;
__attribute__((weak, used, visibility("hidden"))) uintptr_t kperf_queue_distance;

#define KPERF_QUEUE_QUOTE(text) #text
#define KPERF_QUEUE_TEXT(macro) KPERF_QUEUE_QUOTE(macro)
/* clang-format off */
__asm__(".pushsection .note.kperf.queue, \"a\", @note\n"
        ".balign 4\n"
        ".long 6, 4, " KPERF_QUEUE_TEXT(KPERF_QUEUE_NOTE_TYPE) "\n"
        ".asciz \"" KPERF_QUEUE_NOTE_NAME "\"\n"
        ".balign 4\n"
        ".long kperf_queue_distance - .\n"
        ".popsection\n");
/* clang-format on */

/* From now on, this thread's samples belong to queue SERIAL. LABEL is not copied, so it must last
 * until the thread leaves; its first 64 bytes are shown. Calls do not nest: the latest one counts.
 */
static inline void kperf_queue_enter(uint64_t serial, const char *label)
{
    if (__builtin_expect(!__atomic_load_n(&kperf_queue_distance, __ATOMIC_RELAXED), 0)) {
        uintptr_t thread_pointer;
        __asm__("{movq %%fs:0, %0|mov %0, qword ptr fs:0}" : "=r"(thread_pointer));
        __atomic_store_n(&kperf_queue_distance, (uintptr_t)&kperf_queue_current - thread_pointer,
                         __ATOMIC_RELAXED);
    }
    kperf_queue_current.self = 0;
    kperf_queue_current.serial = serial;
    kperf_queue_current.label = label;
    /* The compiler must finish writing the label before, and keep the work after. */
    __asm__ volatile("" ::: "memory");
    kperf_queue_current.self = &kperf_queue_current;
    __asm__ volatile("" ::: "memory");
}

static inline void kperf_queue_leave(void)
{
    __asm__ volatile("" ::: "memory");
    kperf_queue_current.self = 0;
    __asm__ volatile("" ::: "memory");
}

#ifdef __cplusplus
}
#endif

#else

static inline void kperf_queue_enter(uint64_t serial, const char *label)
{
    (void)serial;
    (void)label;
}

static inline void kperf_queue_leave(void)
{
}

#endif

#endif
