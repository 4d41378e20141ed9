#include "client/lsp/source/document.h"

#include "client/views/source_files.h"
#include "proto/base/text.h"

#include <sys/param.h>

struct document *documents_get(struct table *documents, const char *path)
{
    return table_insert(documents, path, strlen(path), sizeof(struct document), NULL);
}

static void drop_alignment(struct document *document)
{
    free(document->alignment.new_of_old);
    document->alignment = (struct alignment){0};
}

void documents_forget(struct table *documents)
{
    TABLE_FOREACH (struct document, document, documents) {
        drop_alignment(document);
        lines_done(&document->then);
        free(TAKE(document->doubt));
        if (document->uri)
            continue;
        lines_done(&document->now);
        table_remove(documents, document);
    }
}

void documents_done(struct table *documents)
{
    TABLE_FOREACH (struct document, document, documents)
        document_close(document);
    documents_forget(documents);
}

void document_edit(struct document *document, size_t start, size_t end, struct span text)
{
    lines_replace(&document->now, start, end, text);
    drop_alignment(document);
}

void document_close(struct document *document)
{
    free(TAKE(document->uri));
    lines_done(&document->now);
    drop_alignment(document);
}

static void follow_file(struct document *document)
{
    uint64_t changed_at = source_time_of_change(document_path(document));
    if (document->now.count > 0 && changed_at == document->read_at)
        return;
    document->read_at = changed_at;
    lines_read(&document->now, document_path(document));
    drop_alignment(document);
}

void document_compare(struct document *document, const struct stream_frame *frame,
                      uint64_t recorded_at)
{
    const char *path = document_path(document);
    if (document->then.count == 0) {
        /* A copy is as old as its original. */
        bool is_copy = frame->file[0] == '/' && !text_equal(frame->file, path) &&
                       source_files_are_equal(frame->file, path);
        lines_read(&document->then, path);
        document->doubt = source_check_age(is_copy ? frame->file : path, frame, recorded_at);
    }
    if (!document->uri)
        follow_file(document);
    if (!document->alignment.new_of_old)
        document->alignment = align_lines(&document->then, &document->now);
}

uint32_t document_follow(const struct document *document, uint32_t line)
{
    const struct alignment *alignment = &document->alignment;
    return line > 0 && line <= alignment->count ? alignment->new_of_old[line - 1] : ALIGN_LOST;
}

uint32_t document_approach(const struct document *document, uint32_t line)
{
    for (line = MIN(line, document->alignment.count); line > 0; line--)
        if (document_follow(document, line) != ALIGN_LOST)
            return document_follow(document, line);
    return 0;
}

uint32_t document_recall(const struct document *document, uint32_t index)
{
    uint32_t line = document->alignment.count;
    while (line > 0 && document_follow(document, line) != index)
        line--;
    return line;
}

const char *document_staleness(const struct document *document)
{
    return document->doubt || !document->alignment.differs
               ? document->doubt
               : "this file has been edited since the recording; record again to see the effect";
}
