/* A callee that has all of its caller's total stands under it with no further indent, so that the
 * long chain at the root of most programs takes no width. */
#include "client/views/report/print.h"

#define BRANCH "|- "
#define LAST_BRANCH "`- "
#define TRUNK "|  "
#define GAP "   "
#define NO_SELF "        "
#define STEP (sizeof(BRANCH) - 1)
/* Of the width that the figures leave. */
#define INDENT_DIVISOR 2

/* Where the indent would leave too little for the name, it gives its outer steps as a number. */
static void append_indent(struct buffer *line, const struct buffer *indent, size_t columns)
{
    size_t room = columns > line->length ? (columns - line->length) / INDENT_DIVISOR : 0;
    size_t n_kept = room / STEP + 2;
    size_t n_skipped = indent->length / STEP > n_kept ? indent->length / STEP - n_kept + 2 : 0;
    if (n_skipped > 0)
        buffer_printf(line, "+%-4zu ", n_skipped);
    buffer_append(line, indent->data + n_skipped * STEP, indent->length - n_skipped * STEP);
}

void report_print_outline(const struct table_style *style, const struct outline *outline)
{
    const struct measure *measure = outline->measure;
    if (outline->count == 0)
        return;
    AUTO_FREE size_t *lengths = xcalloc(outline->depth_max + 2, sizeof(*lengths)); /* by depth */
    AUTO_BUFFER struct buffer indent = {0};
    AUTO_BUFFER struct buffer line = {0};
    AUTO_BUFFER struct buffer total = {0};
    report_print_measure(style, measure);
    buffer_printf(&line, "%6s %9s  %6s  %s", "total%", "total", "self%",
                  rows_by_names[outline->by]);
    columns_print_heading(style, buffer_string(&line));
    buffer_clear(&line);
    buffer_string(&indent);
    ARRAY_FOREACH (node, outline->lines, outline->count) {
        /* Most lines have the total of the one before, and formatting it is the slow part. */
        if (node == outline->lines || node->row.total.weight != node[-1].row.total.weight) {
            buffer_clear(&total);
            columns_append_share(&total, measure, node->row.total.weight, measure->weight);
        }
        buffer_append(&line, total.data, total.length);
        if (node->row.self.samples > 0)
            buffer_printf(&line, "%5.1f%%  ",
                          100.0 * (double)node->row.self.weight / (double)(measure->weight ?: 1));
        else
            buffer_append_string(&line, NO_SELF);
        indent.length = lengths[node->depth];
        if (!node->is_whole)
            buffer_append_string(&indent, node->has_sibling ? BRANCH : LAST_BRANCH);
        append_indent(&line, &indent, style->room.columns);
        columns_print_row(style, &line, outline->by, &node->row);
        indent.length = lengths[node->depth];
        if (!node->is_whole)
            buffer_append_string(&indent, node->has_sibling ? TRUNK : GAP);
        lengths[node->depth + 1] = indent.length;
    }
    columns_print_omitted(style, outline->n_omitted);
}
