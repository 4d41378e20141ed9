/* `kperfctl dump`: every record, in memory that does not grow with the recording. */
#include "client/cli/terminal.h"
#include "client/commands/commands.h"
#include "client/views/filters.h"
#include "client/views/listing.h"
#include "client/views/preview.h"
#include "proto/base/text.h"
#include "proto/query/recording/reader.h"
#include "proto/query/stream/resolve.h"

struct dump {
    const char *path;
    void (*append)(const struct decoder *decoder, const struct stream_record *record,
                   struct buffer *out);
    struct selection selection;
    struct table renames;
    struct namesakes namesakes;
    size_t n_records; /* SIZE_MAX unless a first pass reached the end */
};

static void dump_done(struct dump *dump)
{
    selection_done(&dump->selection);
    table_done(&dump->renames);
    namesakes_done(&dump->namesakes);
}

static int open_reader(struct dump *dump, struct reader **reader, struct error *error)
{
    if (reader_open(dump->path, DECODER_FORGET, terminal_say, reader, error) < 0)
        return error_code(error);
    decoder_show_frames(reader_decoder(*reader), dump->selection.filter.frames);
    decoder_share_renames(reader_decoder(*reader), &dump->renames);
    decoder_share_namesakes(reader_decoder(*reader), &dump->namesakes, 0);
    return 0;
}

/* A `rename` or a namesake follows the records that it concerns, so a file is read twice. A fault
 * is left for the second pass to report, after the records before it, unless it hides the window.
 */
static int look_ahead(struct dump *dump, struct error *error)
{
    off_t position = lseek(STDIN_FILENO, 0, SEEK_CUR);
    AUTO_READER struct reader *reader = NULL;
    struct stream_record record;
    if (open_reader(dump, &reader, error) < 0)
        return error_code(error);
    size_t count = 0;
    int result;
    while ((result = reader_next(reader, &record, error)) > 0)
        count++;
    if (text_equal(dump->path, "-"))
        lseek(STDIN_FILENO, position, SEEK_SET);
    if (result < 0)
        return selection_is_settled(&dump->selection) ? 0 : result;
    dump->n_records = count;
    return selection_settle(&dump->selection, reader_coverage(reader), error);
}

/* Stops short of an end that the first pass saw, which has warned of a truncated file already. */
static int print_records(struct dump *dump, struct error *error)
{
    AUTO_READER struct reader *reader = NULL;
    if (open_reader(dump, &reader, error) < 0)
        return error_code(error);
    dump->selection.allowance = reader_allowance(reader);
    AUTO_BUFFER struct buffer text = {0};
    for (size_t count = 0; count < dump->n_records && !ferror(stdout); count++) {
        struct stream_record record;
        int result = reader_next(reader, &record, error);
        if (result <= 0)
            return result ?: selection_settle(&dump->selection, reader_coverage(reader), error);
        bool is_chosen = selection_accepts_record(&dump->selection, &record);
        if (selection_check(&dump->selection, error) < 0)
            return error_code(error);
        if (!is_chosen || record.type == RECORD_FORGET)
            continue;
        if (dump->append == resolve_record && reader_check_encoding(reader, &record, error) < 0)
            return error_code(error);
        buffer_clear(&text);
        dump->append(reader_decoder(reader), &record, &text);
        allowance_spend(reader_allowance(reader), ACCOUNT_OUTPUT, (double)text.length);
        if (reader_check(reader, error) < 0)
            return error_code(error);
        puts(buffer_string(&text));
    }
    return 0;
}

static int run(const struct arguments *arguments, struct error *error)
{
    CLEANUP(dump_done)
    struct dump dump = {
        .path = arguments->operands[0] ?: DEFAULT_RECORDING,
        .append = arguments_has(arguments, "json") ? resolve_record : listing_append,
        .n_records = SIZE_MAX,
    };
    struct filter filter;
    if (filter_from_arguments(arguments, true, false, &filter, error) < 0 ||
        selection_init(&dump.selection, &filter, error) < 0)
        return USAGE_ERROR;
    if ((filter.during && preview_read(&dump.selection, &dump.path, error) < 0) ||
        (filter.needs_coverage && preview_make_possible(&dump.path, error) < 0))
        return error_code(error);
    bool has_final_names = preview_is_possible(dump.path);
    if ((has_final_names && look_ahead(&dump, error) < 0) || print_records(&dump, error) < 0)
        return error_code(error);
    filters_explain(&dump.selection);
    if (!has_final_names && table_count(&dump.renames) > 0)
        terminal_say("note: %zu frames were named after they had been printed; dump a file, "
                     "rather than a pipe, to see those names",
                     table_count(&dump.renames));
    return EXIT_SUCCESS;
}

const struct command dump_command = {
    .name = "dump",
    .synopsis = "[--json] [FILTER...] [FILE]",
    .summary = "Print every record of a recording",
    .examples = "kperfctl dump | less\n"
                "kperfctl dump --json | jq 'select(.type == \"summary\")'\n",
    .options = {(const struct option_spec[]){{"json", 0, NULL, "one resolved JSON record per line"},
                                             {0}},
                stack_options, interval_options, window_options},
    .operands_max = 1,
    .run = run,
};
