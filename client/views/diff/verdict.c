#include "client/views/diff/print.h"

#include <inttypes.h>

#define MORE_DATA "record for longer, or give a folder of repeated runs for each side"

static void print_finding(const struct table_style *style, const struct difference *difference,
                          const struct change *change)
{
    AUTO_BUFFER struct buffer line = {0};
    AUTO_BUFFER struct buffer label = {0};
    buffer_printf(&line, "%+8.1f%% %9s to %-9s  ", 100 * gate_growth(change),
                  columns_weight(difference->measure, change->total[SIDE_BEFORE]).text,
                  columns_weight(difference->measure, change->total[SIDE_AFTER]).text);
    if (change->row.measure)
        difference_append_label(difference->by, &change->row, &label);
    columns_print_line(style, &line, label.length > 0 ? buffer_string(&label) : "the whole");
}

void difference_print_verdict(const struct table_style *style, const struct difference *difference)
{
    const struct gate *gate = &difference->gate;
    const struct evidence *whole = difference->changes.whole.evidence;
    double limit = 100 * gate->limit;
    if (gate->lacks_samples)
        fprintf(style->out,
                "too little data to tell: %" PRIu64 " and %" PRIu64
                " samples, and each side needs %d\n",
                whole[SIDE_BEFORE].samples, whole[SIDE_AFTER].samples, GATE_SAMPLES_MIN);
    else if (gate->verdict == GATE_UNSURE)
        fprintf(style->out,
                "too little data to tell: these grew by over %g%%, but chance can do that\n",
                limit);
    else if (gate->verdict == GATE_REGRESSION)
        fprintf(style->out, "regression: these grew by over %g%%, and by more than chance would\n",
                limit);
    else
        fprintf(style->out, "ok: no sign that anything grew by over %g%%\n", limit);
    ARRAY_FOREACH (change, gate->findings, gate->n_findings)
        print_finding(style, difference, change);
    if (gate->has_more)
        fputs("(and more)\n", style->out);
    if (gate->verdict == GATE_UNSURE)
        fputs(MORE_DATA "\n", style->out);
    else if (gate->verdict == GATE_PASS && gate->reach > gate->limit)
        fprintf(style->out,
                "these runs can prove a slowdown only from about %.0f%%; repeated runs can prove "
                "less\n",
                100 * gate->reach);
}
