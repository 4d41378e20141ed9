#include "daemon/ipc/save.h"

#include "proto/base/json/write.h"

int save_request_resolve(struct span params, const struct chronology *chronology,
                         struct window *window, struct error *error)
{
    AUTO_BUFFER struct buffer from_text = {0};
    AUTO_BUFFER struct buffer to_text = {0};
    struct moment from;
    struct moment to;
    return moment_parse("from", span_string(span_member(params, "from"), &from_text), &from, error)
               ?: moment_parse("to", span_string(span_member(params, "to"), &to_text), &to, error)
               ?: window_resolve(chronology, &from, &to, window, error);
}

int save_refuse_busy(int limit, struct error *error)
{
    return error_set(
        error, ERROR_BUSY,
        "%d saves of this session are still being read; try again when one has finished", limit);
}

void save_put_result(struct buffer *out, bool saved, const char *cause, uint64_t time,
                     uint64_t n_skipped)
{
    json_open(out, NULL, '{');
    json_open(out, "result", '{');
    json_put_bool(out, "saved", saved);
    if (cause[0] != '\0') {
        json_put_string(out, "cause", cause);
        json_put_uint(out, "time", time);
    }
    json_put_uint(out, "skipped", n_skipped);
    buffer_append_string(out, "}}");
}

void query_put_failure(struct buffer *out, const struct error *error)
{
    json_open(out, NULL, '{');
    json_open(out, "error", '{');
    json_put_string(out, "name", error_name(error->kind));
    json_put_string(out, "message", error->message);
    buffer_append_string(out, "}}");
}
