#include "client/commands/commands.h"
#include "client/recording/reader.h"
#include "proto/stream/resolve.h"

static int run(const struct arguments *arguments, struct error *error)
{
    AUTO_READER struct reader *reader = NULL;
    if (reader_open(arguments->operands[0] ?: DEFAULT_RECORDING, DECODER_FORGET, &reader, error) <
        0)
        return error_code(error);
    AUTO_BUFFER struct buffer line = {0};
    struct stream_record record;
    int result;
    while ((result = reader_next(reader, &record, error)) > 0) {
        if (record.type == RECORD_FORGET)
            continue;
        buffer_clear(&line);
        resolve_record(reader_decoder(reader), &record, &line);
        puts(buffer_string(&line));
    }
    return result;
}

const struct command dump_command = {
    .name = "dump",
    .synopsis = "[--json] [FILE]",
    .summary = "Print every record of a recording",
    .examples = "kperfctl dump --json | jq 'select(.type == \"summary\")'\n",
    .options = {(const struct option_spec[]){{"json", 0, NULL, "one resolved JSON record per line"},
                                             {0}}},
    .operands_max = 1,
    .run = run,
};
