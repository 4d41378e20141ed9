/* `kperfctl annotate`: a function's source or instructions, with their shares. */
#include "client/cli/terminal.h"
#include "client/commands/commands.h"
#include "client/views/annotate/sheet.h"
#include "client/views/input.h"
#include "client/views/source_files.h"
#include "proto/base/json/write.h"
#include "proto/base/text.h"
#include "proto/query/answer/function.h"
#include "proto/query/answer/spots.h"

#define CONTEXT_DEFAULT 5
#define CONTEXT_MAX 1000000
/* Each may be read and listed. */
#define FILES_MAX 32

static const char *path_of_spot(const struct row *spot, bool is_assembly)
{
    const struct stream_frame *frame = spot->frame;
    return is_assembly ? frame->module->path ?: frame->module->name : frame->file;
}

static void show_sheet(const struct table_style *style, const struct annotation *annotation,
                       const struct row *spots, size_t count, bool is_assembly, struct buffer *json)
{
    CLEANUP(sheet_done) struct sheet sheet = {is_assembly, path_of_spot(spots, is_assembly)};
    (is_assembly ? assembly_fill : source_fill)(&sheet, annotation, spots, count);
    if (style->json)
        sheet_put(json, annotation, &sheet);
    else
        sheet_print(style, annotation, &sheet);
    fflush(stdout);
    if (sheet.warning)
        terminal_say("warning: %s", sheet.warning);
}

static void begin(const struct table_style *style, const struct row *function, struct buffer *json)
{
    if (style->json) {
        json_open(json, NULL, '{');
        rows_put_identity(json, ROWS_BY_FUNCTION, function);
        rows_put_amounts(json, function);
        json_open(json, "files", '[');
        return;
    }
    columns_print_function(style, function);
}

static void show(const struct table_style *style, const struct annotation *annotation,
                 const struct rows *spots, bool is_assembly)
{
    AUTO_BUFFER struct buffer json = {0};
    size_t first = 0;
    begin(style, annotation->function, &json);
    for (size_t n_files = 0, end = 0; first < spots->count && n_files < FILES_MAX;
         n_files++, first = end) {
        const char *path = path_of_spot(&spots->items[first], is_assembly) ?: "";
        while (end < spots->count &&
               text_equal(path, path_of_spot(&spots->items[end], is_assembly) ?: ""))
            end++;
        show_sheet(style, annotation, spots->items + first, end - first, is_assembly, &json);
    }
    if (style->json)
        printf("%s]}\n", buffer_string(&json));
    if (first < spots->count)
        terminal_say("warning: only %d files are shown; choose with --process", FILES_MAX);
}

static int read_options(const struct arguments *arguments, struct annotation *annotation,
                        struct error *error)
{
    *annotation = (struct annotation){.folder = arguments_value(arguments, "source"),
                                      .context = CONTEXT_DEFAULT};
    if (annotation->folder && arguments_has(arguments, "asm"))
        return usage_error(error, "--asm reads no source; remove --source");
    return source_check_folder(annotation->folder, error)
               ?: arguments_uint(arguments, "context", 0, CONTEXT_MAX, &annotation->context, error);
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct table_style style;
    struct annotation annotation;
    struct filter filter;
    bool is_assembly = arguments_has(arguments, "asm");
    if (table_style_from_arguments(arguments, &style, error) < 0 ||
        read_options(arguments, &annotation, error) < 0 ||
        filter_from_arguments(arguments, style.json || is_assembly, true, &filter, error) < 0)
        return USAGE_ERROR;
    AUTO_INPUT struct input input = {0};
    if (input_open(&input, arguments->n_operands > 1 ? arguments->operands[1] : DEFAULT_RECORDING,
                   &filter, terminal_say, error) < 0 ||
        input_read_all(&input, error) < 0)
        return error_code(error);
    filters_explain(&input.selection);

    const struct profile *profile = &input.store.profile;
    AUTO_ROWS struct rows function = {0};
    AUTO_ROWS struct rows spots = {0};
    if (function_look_up(profile, arguments->operands[0], &filter, &function, error) < 0)
        return reader_check(input.reader, error) ?: error_code(error);
    if (is_assembly && function.items->frame->language != LANGUAGE_NONE)
        return error_set(error, ERROR_UNSUPPORTED, "%.300s is no native function; leave out --asm",
                         frame_label(function.items->frame));
    annotation.function = function.items;
    annotation.recorded_at = input_wall_start(&input);
    spots_find(profile, annotation.function, is_assembly, filter_credits_program(&filter), &spots);
    if (reader_check(input.reader, error) < 0)
        return error_code(error);
    show(&style, &annotation, &spots, is_assembly);
    if (function.count > 1)
        terminal_say("note: this shows %s; --measure chooses another",
                     function.items->measure->name);
    terminal_quality(reader_quality(input.reader));
    return EXIT_SUCCESS;
}

const struct command annotate_command = {
    .name = "annotate",
    .synopsis = "[--asm] [--json] [FILTER...] FUNCTION [FILE]",
    .summary = "Show a function's source or instructions, with their shares",
    .details =
        "Shares are of the function's total, and > marks the hottest. Unlike the other views,\n"
        "this one reads the source or the program, and says if that has changed.\n",
    .examples = "kperfctl annotate render_page\n"
                "kperfctl annotate --asm 'Grid::update' app.kperf\n",
    .options = {(const struct option_spec[]){
                    {"asm", 0, NULL, "show instructions"},
                    {"context", 'C', "LINES", "shown around each that has samples (default 5)"},
                    {"source", 0, "PATH", "look for the sources in this folder first"},
                    JSON_OPTION,
                    {0}},
                sample_options, stack_options, interval_options, window_options},
    .operands_min = 1,
    .operands_max = 2,
    .run = run,
};
