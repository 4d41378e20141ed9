#include "client/views/sink.h"

#define DRAIN_BYTES (256 * KIB)

static void write_out(struct sink *sink, size_t size)
{
    if (sink->failure.kind == ERROR_NONE)
        destination_write(sink->destination, sink->text.data, size, &sink->failure);
    buffer_consume(&sink->text, size);
}

void sink_drain(struct sink *sink)
{
    /* The JSON writer looks at the last byte to place its commas. */
    if (sink->destination && sink->text.length > DRAIN_BYTES)
        write_out(sink, sink->text.length - 1);
}

int sink_finish(struct sink *sink, struct error *error)
{
    write_out(sink, sink->text.length);
    if (sink->failure.kind == ERROR_NONE)
        return destination_confirm(sink->destination, error);
    *error = sink->failure;
    return error_code(error);
}

void sink_done(struct sink *sink)
{
    buffer_done(&sink->text);
}

int sink_check_distinct(const struct destination *destination, const char *recording,
                        struct error *error)
{
    if (destination_is_file(destination, recording))
        return error_set(error, ERROR_INVALID_CONFIG,
                         "%s is the recording itself; choose another path for the output",
                         destination->path);
    return 0;
}

int sink_open_destination(struct destination *destination, const char *path, const char *recording,
                          struct error *error)
{
    if (destination_open(destination, path, error) < 0)
        return error_code(error);
    return sink_check_distinct(destination, recording, error);
}
