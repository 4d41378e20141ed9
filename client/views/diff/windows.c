#include "client/views/diff/windows.h"

#include "proto/base/json/write.h"

#include <math.h>
#include <sys/param.h>

/* Windows that differ by less are compared as they are. */
#define LENGTHS_ALIKE 0.01

static const char *const side_names[SIDE_COUNT] = {"before", "after"};

static const struct selection *selection_of(const struct windows *windows, enum side side)
{
    return &windows->inputs[side]->selection;
}

static const struct chronology *chronology_of(const struct windows *windows)
{
    return &reader_coverage(windows->inputs[SIDE_AFTER]->reader)->chronology;
}

double windows_scale(const struct windows *windows)
{
    uint64_t before = selection_of(windows, SIDE_BEFORE)->covered;
    uint64_t after = selection_of(windows, SIDE_AFTER)->covered;
    double scale = before > 0 && after > 0 ? (double)after / (double)before : 1;
    return fabs(scale - 1) < LENGTHS_ALIKE ? 1 : scale;
}

void windows_explain(const struct windows *windows, struct buffer *messages)
{
    const struct selection *before = selection_of(windows, SIDE_BEFORE);
    const struct selection *after = selection_of(windows, SIDE_AFTER);
    uint64_t from = MAX(before->window.from, after->window.from);
    uint64_t to = MIN(before->window.to, after->window.to);
    if (from < to)
        buffer_printf(messages, "the windows overlap by %s, which counts on both sides%c",
                      duration_format_long(to - from).text, '\0');
    if (windows_scale(windows) != 1)
        buffer_printf(messages,
                      "the windows have %s and %s of data, so the weights before are multiplied by "
                      "%.3g, to compare rates%c",
                      duration_format_long(before->covered).text,
                      duration_format_long(after->covered).text, windows_scale(windows), '\0');
}

void windows_print(const struct windows *windows)
{
    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct selection *selection = selection_of(windows, side);
        struct window window = selection->window;
        printf("%6s: %s", side_names[side],
               chronology_describe(chronology_of(windows), window.from, window.to).text);
        if (selection->covered < window.to - window.from)
            printf(", %s with data", duration_format_long(selection->covered).text);
        if (side == SIDE_BEFORE && windows_scale(windows) != 1)
            printf(", times %.3g", windows_scale(windows));
        putchar('\n');
    }
}

void windows_put(struct buffer *out, const struct windows *windows)
{
    const struct chronology *chronology = chronology_of(windows);
    json_open(out, "windows", '{');
    for (int side = 0; side < SIDE_COUNT; side++) {
        const struct selection *selection = selection_of(windows, side);
        json_open(out, side_names[side], '{');
        json_put_uint(out, "from", selection->window.from);
        json_put_uint(out, "to", selection->window.to);
        json_put_uint(out, "covered", selection->covered);
        if (chronology->n_anchors > 0)
            json_put_string(
                out, "wall_start",
                wall_format_utc(chronology_wall(chronology, selection->window.from)).text);
        json_close(out, '}');
    }
    json_put_key(out, "scale");
    buffer_printf(out, "%.9g", windows_scale(windows));
    json_close(out, '}');
}
