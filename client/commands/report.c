/* `kperfctl report`: the answer to a question about a recording. */
#include "client/cli/terminal.h"
#include "client/commands/commands.h"
#include "client/views/input.h"
#include "client/views/report/print.h"
#include "proto/base/json/write.h"

static int read_question(const struct arguments *arguments, struct question *question,
                         struct error *error)
{
    int by = ROWS_BY_FUNCTION;
    int sorting = SORT_DEFAULT;
    if (arguments_choice(arguments, "by", rows_by_names, ROWS_BY_ANY_COUNT, &by, error) < 0 ||
        arguments_choice(arguments, "sort", sorting_names, SORT_COUNT, &sorting, error) < 0)
        return USAGE_ERROR;
    *question = (struct question){by, VIEW_FLAT, sorting, arguments_has(arguments, "inverted"),
                                  .file = arguments_value(arguments, "file")};
    for (int view = VIEW_FLAT + 1; view < VIEW_COUNT; view++) {
        const char *value = arguments_value(arguments, view_names[view]);
        if (value && question->view != VIEW_FLAT)
            return usage_error(error, "give only one of --tree, --callers and --callees");
        question->view = value ? (enum view)view : question->view;
        question->function = value && view != VIEW_TREE ? value : question->function;
    }
    if (question->is_inverted && question->view != VIEW_TREE)
        return usage_error(error, "--inverted turns a tree around; add --tree");
    if (arguments_has(arguments, "stacks") && by != ROWS_BY_STALL)
        return usage_error(error, "--stacks applies to --by stall; --tree shows those of samples");
    return 0;
}

static void print_table(const struct table_style *style, const struct answer *answer)
{
    if (answer->question.by == ROWS_BY_EVENT)
        report_print_timings(style, &answer->timings);
    else if (answer->question.by == ROWS_BY_STALL)
        report_print_waits(style, &answer->waits);
    else if (answer->question.view == VIEW_TREE)
        report_print_outline(style, &answer->outline);
    else if (answer->question.function)
        report_print_calls(style, answer);
    else
        report_print_rows(style, &answer->rows);
}

static int print_answer(struct input *input, const struct question *question,
                        const struct table_style *style, struct error *error)
{
    CLEANUP(answer_done) struct answer answer = {0};
    AUTO_BUFFER struct buffer json = {0};
    int result = answer_compute(&answer, question, &input->store, &input->selection.filter, error);
    if (result == 0 && style->json) {
        AUTO_BUFFER struct buffer warnings = {0};
        selection_explain(&input->selection, &warnings);
        json_open(&json, NULL, '{');
        answer_put(&json, &answer, &warnings);
        json_close(&json, '}');
    }
    if (reader_check(input->reader, error) < 0 || result < 0)
        return error_code(error);
    if (style->json)
        puts(buffer_string(&json));
    else
        print_table(style, &answer);
    filters_print_warnings(&answer.warnings);
    return 0;
}

/* With no question asked, the events and stalls follow the samples. */
static int print_other_kinds(struct input *input, const struct table_style *style,
                             struct error *error)
{
    const struct store *store = &input->store;
    bool follows = store->profile.buckets.count > 0;
    for (enum rows_by by = ROWS_BY_EVENT; by <= ROWS_BY_STALL; by++) {
        if ((by == ROWS_BY_EVENT ? store->events.count : store->n_stalls) == 0)
            continue;
        fputs(follows ? "\n" : "", stdout);
        follows = true;
        if (print_answer(input, &(struct question){by}, style, error) < 0)
            return error_code(error);
    }
    return 0;
}

static void explain_gaps(const struct input *input, const struct question *question, bool is_plain)
{
    const struct quality *quality = reader_quality(input->reader);
    if (question->by == ROWS_BY_EVENT && quality->events == 0)
        terminal_say("%s has no events; record them with --trace EVENT", input->path);
    else if (question->by == ROWS_BY_STALL && quality->stalls == 0)
        terminal_say("%s has no stalls%s", input->path,
                     span_member(input_session_member(input, "config"), "stalls").text
                         ? ": no wait was over the threshold"
                         : "; record them with --stalls DUR");
    else if (question->by >= ROWS_BY_COUNT)
        return;
    else if (quality->samples == 0 &&
             !(is_plain && input->store.events.count + input->store.n_stalls > 0))
        input_explain_no_samples(input);
    else if (question->by == ROWS_BY_QUEUE && table_count(&input->store.profile.queues) == 0)
        terminal_say("note: no sample has a queue; record with --take ustack,kstack,dispatch");
    else if (question->view == VIEW_TREE)
        input_one_measure(input);
}

static int run(const struct arguments *arguments, struct error *error)
{
    struct table_style style;
    struct question question;
    struct filter filter;
    if (table_style_from_arguments(arguments, &style, error) < 0 ||
        read_question(arguments, &question, error) < 0 ||
        filter_from_arguments(arguments, style.json, true, &filter, error) < 0 ||
        question_check(&question, &filter, error) < 0)
        return USAGE_ERROR;
    question.limit = style.limit;
    bool is_plain = !style.json && !arguments_has(arguments, "by") && question.view == VIEW_FLAT &&
                    !question.file && !filter_needs_samples(&filter);
    AUTO_INPUT struct input input = {.store.wants = question_wants(&question)};
    input.store.wants.stalls |= is_plain;
    input.store.wants.events |= is_plain && !filter_needs_stacks(&filter);
    if (input_open(&input, arguments->operands[0] ?: DEFAULT_RECORDING, &filter, terminal_say,
                   error) < 0 ||
        input_read_all(&input, error) < 0)
        return error_code(error);

    int result = print_answer(&input, &question, &style, error);
    if (result == 0 && is_plain)
        result = print_other_kinds(&input, &style, error);
    fflush(stdout);
    explain_gaps(&input, &question, is_plain);
    if (result < 0)
        filters_explain(&input.selection);
    else
        input_print_quality(&input);
    return result;
}

const struct command report_command = {
    .name = "report",
    .synopsis = "[--by KEY] [--tree | --callers FUNCTION | --callees FUNCTION] [FILTER...] [FILE]",
    .summary = "Show where the time went, as a table",
    .details = "With no question, it shows the samples, events and stalls that the recording has.\n"
               "Self is what was spent in a row itself, and total adds what it called. Where\n"
               "waiting threads were sampled, two more columns split the total.\n",
    .examples = "kperfctl report\n"
                "kperfctl report --callers memcpy\n"
                "kperfctl report --tree --during 'signpost:request if dur>10ms'\n"
                "kperfctl report --by line --thread worker --from 2s --to 5s\n"
                "kperfctl report --from 03:00 --to 03:10 web.kperf\n"
                "kperfctl report --by event --json app.kperf\n",
    .options =
        {(const struct option_spec[]){
             {"by", 0, "KEY",
              "function (the default), line, module, thread, process, queue, event or stall"},
             {"callers", 0, "FUNCTION", "who calls it, by the weight of each call"},
             {"callees", 0, "FUNCTION", "what it calls"},
             {"tree", 0, NULL, "the call tree, from the outermost callers"},
             {"inverted", 0, NULL, "with --tree, from the innermost callees"},
             {"file", 0, "PATH", "only this source file's functions or lines"},
             {"sort", 0, "KEY", "self or total"},
             {"stacks", 0, NULL, "with --by stall, print the whole stacks"},
             LIMIT_OPTION,
             JSON_OPTION,
             {0}},
         sample_options, stack_options, interval_options, window_options},
    .operands_max = 1,
    .run = run,
};
