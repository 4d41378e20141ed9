#include "proto/query/stream/allowance.h"

#include "proto/wire/format.h"

#include <math.h>
#include <sys/param.h>

#define OUTPUT_START (128 * MIB)
#define OUTPUT_RATE (128 * KIB)
#define OUTPUT_LINE_MAX MIB
/* A byte can become \u001b. */
#define ESCAPE_SIZE 6
#define TEXT_COPIES 3
#define STACK_RATE (8 * KIB)
/* A `stack` line has about this much before its frames, and each byte of those costs at most this.
 */
#define STACK_HEADING_BYTES 128
#define STACK_BYTE_COST 52

/* docs/recording.md states these. */
static const struct terms {
    const char *excess;
    double start;
    double rate;     /* for each byte of the file */
    double line_max; /* the most that one line earns; 0 for no limit */
    bool lapses;     /* it never holds more than its start, so a burst is refused just as soon */
    bool records_only;
} terms[ACCOUNT_COUNT] = {
    [ACCOUNT_TEXT] = {"it holds more text", STREAM_LINE_MAX + 8 * MIB, KIB},
    [ACCOUNT_LINES] = {"it holds more records", 200000, 16, .lapses = true},
    [ACCOUNT_MEMORY] = {"its definitions and stacks need more memory", 96 * MIB, 512},
    [ACCOUNT_OUTPUT] = {"this view of it takes more output", OUTPUT_START, OUTPUT_RATE,
                        OUTPUT_LINE_MAX, .lapses = true},
    [ACCOUNT_SAMPLES] = {"its samples take more output", OUTPUT_START, OUTPUT_RATE, OUTPUT_LINE_MAX,
                         .records_only = true},
    [ACCOUNT_STACKS] = {"its stacks take more output", OUTPUT_START, 16 * KIB,
                        .records_only = true},
};

void allowance_init(struct allowance *allowance)
{
    for (int account = 0; account < ACCOUNT_COUNT; account++)
        allowance->left[account] = terms[account].start;
    allowance->failure.kind = ERROR_NONE;
}

static void credit(struct allowance *allowance, enum account account, double amount)
{
    double *left = &allowance->left[account];
    *left += terms[account].line_max > 0 ? MIN(amount, terms[account].line_max) : amount;
    if (terms[account].lapses)
        *left = MIN(*left, terms[account].start);
}

void allowance_earn(struct allowance *allowance, enum account account, double size)
{
    if (allowance)
        credit(allowance, account, size * terms[account].rate);
}

void allowance_earn_line(struct allowance *allowance, double size, bool is_definition)
{
    for (int account = ACCOUNT_TEXT + 1; account < ACCOUNT_COUNT; account++)
        if (!is_definition || !terms[account].records_only)
            allowance_earn(allowance, account, size);
}

void allowance_earn_stack(struct allowance *allowance, double size, size_t length)
{
    if (allowance && length > STACK_HEADING_BYTES)
        credit(allowance, ACCOUNT_MEMORY,
               MIN(size * STACK_RATE, (double)(length - STACK_HEADING_BYTES) * STACK_BYTE_COST));
}

void allowance_earn_again(struct allowance *allowance, size_t n_items)
{
    if (allowance)
        credit(allowance, ACCOUNT_OUTPUT,
               (allowance->left[ACCOUNT_SAMPLES] - OUTPUT_START) / (double)n_items);
}

void allowance_refund_cut(struct allowance *allowance, size_t size)
{
    credit(allowance, ACCOUNT_TEXT, (double)size - (double)size / ALLOWANCE_CUT_DIVISOR);
}

void allowance_refuse(struct allowance *allowance, const char *what)
{
    if (allowance && !allowance_is_spent(allowance))
        error_format(&allowance->failure, ERROR_LIMIT_EXCEEDED,
                     "%s than the limit for a recording of its size; if you trust the file, "
                     "set " STREAM_UNLIMITED_VARIABLE "=1",
                     what);
}

bool allowance_spend(struct allowance *allowance, enum account account, double amount)
{
    if (allowance && (allowance->left[account] -= amount) < 0)
        allowance_refuse(allowance, terms[account].excess);
    return !allowance_is_spent(allowance);
}

bool allowance_covers(struct allowance *allowance, size_t size)
{
    if (allowance && (double)size > allowance->left[ACCOUNT_OUTPUT])
        allowance_refuse(allowance, terms[ACCOUNT_OUTPUT].excess);
    return !allowance_is_spent(allowance);
}

bool allowance_covers_frame(struct allowance *allowance, size_t size)
{
    return allowance_spend(allowance, ACCOUNT_OUTPUT, ALLOWANCE_FRAME_COST) &&
           allowance_covers(allowance, size);
}

bool allowance_keep_text(struct allowance *allowance, const char *text)
{
    size_t size = 0;
    for (; allowance && text && *text; text++)
        size += *text >= ' ' && *text <= '~' ? 1 : ESCAPE_SIZE;
    return allowance_spend(allowance, ACCOUNT_MEMORY, (double)(TEXT_COPIES * size));
}

double allowance_left(const struct allowance *allowance, enum account account)
{
    return allowance ? allowance->left[account] : INFINITY;
}

int allowance_check(const struct allowance *allowance, struct error *error)
{
    if (!allowance_is_spent(allowance))
        return 0;
    *error = allowance->failure;
    return error_code(error);
}
