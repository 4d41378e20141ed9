#include "daemon/archiver/sender.h"

#include "proto/base/file.h"
#include "proto/query/stream/resolve.h"

#include <fcntl.h>

#define PIECE_BYTES (256 * KIB)
/* A name that comes later than this much text does not reach the records before it. */
#define READ_AHEAD_MAX (64 * MIB)

int sender_send(const struct sender *sender, struct buffer *text, struct error *error)
{
    fcntl(sender->socket, F_SETFL, 0);
    int result = file_write_all(sender->socket, text->data, text->length);
    buffer_clear(text);
    return result < 0 ? error_from_errno(error, result, "cannot send the recording") : 0;
}

static int decode(struct sender *sender, struct decoder *decoder, const struct buffer *lines,
                  struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    for (const char *at = lines->data, *end = at + lines->length; at < end;) {
        struct span line = {at, (const char *)memchr(at, '\n', end - at) - at};
        at += line.length + 1;
        struct stream_record record;
        int result = decoder_feed(decoder, line, &record, error);
        if (result < 0)
            return result;
        if (result == 0 || record.type == RECORD_FORGET || decoder == sender->ahead)
            continue;
        resolve_record(decoder, &record, &text);
        buffer_append_char(&text, '\n');
        if (text.length >= PIECE_BYTES && sender_send(sender, &text, error) < 0)
            return error_code(error);
    }
    return sender_send(sender, &text, error);
}

static struct decoder *decoder_for(struct sender *sender)
{
    struct decoder *decoder = decoder_new(DECODER_FORGET);
    decoder_share_renames(decoder, &sender->renames);
    return decoder;
}

int sender_write(void *user, struct buffer *lines, enum extract_part part, struct error *error)
{
    struct sender *sender = user;
    if (!sender->resolved)
        return sender_send(sender, lines, error);
    if ((part == PART_RECORDS && lines->length < READ_AHEAD_MAX) || lines->length == 0)
        return 0;
    sender->ahead = sender->ahead ?: decoder_for(sender);
    sender->behind = sender->behind ?: decoder_for(sender);
    int result =
        decode(sender, sender->ahead, lines, error) ?: decode(sender, sender->behind, lines, error);
    buffer_clear(lines);
    table_done(&sender->renames);
    return result;
}

void sender_done(struct sender *sender)
{
    close_fd(&sender->socket);
    decoder_free(sender->ahead);
    decoder_free(sender->behind);
    table_done(&sender->renames);
}
