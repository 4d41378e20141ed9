/* Reads a recording, compressed or not, one record at a time. A file that was cut or damaged gives
 * all that comes before that, with a warning. */
#pragma once

#include "proto/query/recording/coverage.h"
#include "proto/query/recording/quality.h"

struct reader;

/* Tells the user something, on one line. */
typedef void reader_voice(const char *format, ...) PRINTF_LIKE(1);
void reader_say_nothing(const char *format, ...) PRINTF_LIKE(1);

/* PATH "-" is standard input. */
int reader_open(const char *path, enum decoder_memory memory, reader_voice *say,
                struct reader **reader, struct error *error);
void reader_free(struct reader *reader);

static inline void reader_release(struct reader **reader)
{
    reader_free(*reader);
}
#define AUTO_READER CLEANUP(reader_release)

/* Returns 1 and a record that lasts until the next call, or 0 at the end. */
int reader_next(struct reader *reader, struct stream_record *record, struct error *error);
/* For a caller that has other work. From now on reader_next() gives -ETIME once clock_now() is past
 * DEADLINE, and -EAGAIN at the end of a file that MAY_GROW. Neither is a failure. */
void reader_pace(struct reader *reader, uint64_t deadline, bool may_grow);
/* What a view may spend on this recording. It asks reader_check() before it trusts a result. */
struct allowance *reader_allowance(const struct reader *reader);
int reader_check(const struct reader *reader, struct error *error);
/* A name is mended when it is written, but a view that copies the text of the latest RECORD into
 * JSON needs that to be UTF-8. */
int reader_check_encoding(const struct reader *reader, const struct stream_record *record,
                          struct error *error);
struct decoder *reader_decoder(const struct reader *reader);
/* For messages. */
const char *reader_name(const struct reader *reader);
/* These two are of the records read so far. */
const struct quality *reader_quality(const struct reader *reader);
const struct coverage *reader_coverage(const struct reader *reader);
