/* Loads the programs that find stalls. */
#include "daemon/capturer/feed.h"
#include "daemon/capturer/kernel/feature.h"

/* Each exit comes before its entry, so that no entry is seen whose exit is missed. */
static const char *const interrupt_programs[] = {
    "stall_device_exit",      "stall_device_entry",      "stall_soft_exit", "stall_soft_entry",
    "stall_timer_exit",       "stall_timer_entry",       "stall_call_exit", "stall_call_entry",
    "stall_single_call_exit", "stall_single_call_entry", "stall_work_exit", "stall_work_entry",
};
static const char *const stall_programs[] = {
    "stall_syscall_exit", "stall_syscall_entry", "stall_switch",
    "stall_waking",       "stall_wakeup",        "stall_new_thread",
};

static int select_programs(struct error *error)
{
    if (capturer.config->stalls.threshold == 0)
        return 0;
    ARRAY_FOREACH (name, interrupt_programs, ARRAY_LENGTH(interrupt_programs))
        programs_want_if_possible(*name, "a wake-up from such an interrupt is put down to the "
                                         "thread that it interrupted");
    ARRAY_FOREACH (name, stall_programs, ARRAY_LENGTH(stall_programs))
        programs_want(*name);
    if (capturer.config->stalls.partial) {
        programs_want("stall_adopt");
        programs_want("stall_report_unfinished");
    }
    return 0;
}

static int arm(struct error *error)
{
    kernel_side->bss->stall_threshold = capturer.config->stalls.threshold;
    return 0;
}

static void visit_threads(const char *program)
{
    struct error error;
    if (programs_is_wanted(program) && programs_iterate(program, NULL, &error) < 0)
        feed_note("%s", error.message);
}

/* The first flush is the first moment at which the kernel side is running. */
static void flush(void)
{
    static bool adopted;
    if (!adopted)
        visit_threads("stall_adopt");
    adopted = true;
}

static void disarm(void)
{
    visit_threads("stall_report_unfinished");
}

const struct feature stalls_feature = {
    .select = select_programs, .arm = arm, .flush = flush, .disarm = disarm};
