#include "client/views/report/print.h"

#include "client/views/stalls/words.h"
#include "proto/query/place.h"

#include <inttypes.h>
#include <sys/param.h>

#define FIGURES "%8s %6s %8s  "
#define DETAIL_INDENT "          "
#define WAKERS_SHOWN_MAX 2
#define CALLERS_SHOWN_MAX 8

static void print_detail(const struct table_style *style, struct buffer *text)
{
    AUTO_BUFFER struct buffer line = {0};
    buffer_append_string(&line, DETAIL_INDENT);
    columns_print_line(style, &line, buffer_string(text));
    buffer_clear(text);
}

static void print_stack(const struct table_style *style, const struct stream_stack *stack)
{
    AUTO_BUFFER struct buffer text = {0};
    for (struct stack_cursor at = stack_begin(style->shows_stacks ? stack : NULL); at.depth > 0;) {
        buffer_append_string(&text, "    ");
        words_append_frame(&text, stack_next(&at));
        print_detail(style, &text);
    }
}

/* Names as many callers as there is room for. */
static void print_place(const struct table_style *style, const struct wait_group *group)
{
    const struct stall *worst = &group->worst;
    const struct stream_stack *stack = worst->where.ustack ?: worst->where.kstack;
    char count[24];
    snprintf(count, sizeof(count), "%" PRIu64, group->count);
    AUTO_BUFFER struct buffer line = {0};
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&line, FIGURES, duration_format(group->total).text, count,
                  duration_format(worst->duration).text);
    size_t least = words_count_places(stack);
    for (size_t length = MAX(CALLERS_SHOWN_MAX, least); length >= least; length--) {
        buffer_clear(&text);
        words_append_places(&text, "", stack, length);
        if (line.length + fit_width(buffer_string(&text)) <= style->room.columns)
            break;
    }
    columns_print_line(style, &line, text.length > 0 ? buffer_string(&text) : "[no stack]");
}

static void print_waiter(const struct table_style *style, const struct wait_group *group)
{
    AUTO_BUFFER struct buffer text = {0};
    words_append_waiter(&text, group->worst.where.thread, group->worst.where.thread->process);
    if (group->n_threads > 1)
        buffer_printf(&text, " and %" PRIu32 " more", group->n_threads - 1);
    buffer_append_string(&text, ": ");
    words_append_wait(&text, group);
    if (group->idleness != IDLE_NOT)
        buffer_printf(&text, "; %s", words_idle_reasons[group->idleness]);
    else if (group->worst.is_unfinished)
        buffer_append_string(&text, "; still blocked");
    print_detail(style, &text);
}

static void print_waker(const struct table_style *style, const struct wait_group *group,
                        const struct wait_waker *waker)
{
    AUTO_BUFFER struct buffer text = {0};
    words_append_waker(&text, group, waker);
    if (waker->count < group->count)
        buffer_printf(&text, " (%" PRIu64 " of %" PRIu64 ")", waker->count, group->count);
    words_append_cause(&text, waker->cause);
    print_detail(style, &text);
    print_stack(style, waker->party.ustack);
}

static void print_groups(const struct table_style *style, struct wait_group *const *groups,
                         size_t count, size_t limit, const char *name)
{
    AUTO_FREE char *heading = xasprintf(FIGURES "%s", "total", "count", "worst", name);
    size_t n_shown = MIN(count, limit ?: SIZE_MAX);
    if (count > 0)
        columns_print_heading(style, heading);
    for (size_t i = 0; i < n_shown; i++) {
        const struct wait_group *group = groups[i];
        print_place(style, group);
        print_waiter(style, group);
        print_stack(style, group->worst.where.kstack);
        print_stack(style, group->worst.where.ustack);
        ARRAY_FOREACH (waker, group->wakers,
                       group->idleness == IDLE_NOT ? MIN(group->n_wakers, WAKERS_SHOWN_MAX) : 0)
            print_waker(style, group, waker);
    }
    columns_print_omitted(style, count - n_shown);
}

void report_print_waits(const struct table_style *style, const struct wait_summary *summary)
{
    if (summary->count == 0)
        return;
    struct wait_totals real = wait_summary_totals(summary, false);
    struct wait_totals idle = wait_summary_totals(summary, true);
    size_t n_real = summary->count - summary->n_idle;
    if (real.count > 0)
        fprintf(style->out, "stalls: %" PRIu64 " that took %s", real.count,
                duration_format(real.total).text);
    else
        fputs("stalls: none of a thread that had work", style->out);
    if (idle.count > 0)
        fprintf(style->out, ", and %" PRIu64 " idle", idle.count);
    fputc('\n', style->out);
    print_groups(style, summary->groups, n_real, style->limit, "wait");
    fputs(n_real > 0 && summary->n_idle > 0 ? "\n" : "", style->out);
    print_groups(style, summary->groups + n_real, summary->n_idle, style->idle_limit, "idle wait");
}
