#include "daemon/code/probe/flow.h"

#include "daemon/arch/instruction.h"
#include "daemon/code/elf/plt.h"
#include "daemon/code/elf/relocations.h"
#include "proto/base/text.h"

#include <inttypes.h>

/* How many instructions a probe may be moved past. */
#define SLIDE_MAX 64

enum byte_flag {
    BYTE_BEGINS = 0x1,
    BYTE_INSIDE = 0x2,
    BYTE_TARGET = 0x4, /* of a jump */
};

/* A function, or a cold part of one. */
struct piece {
    uint64_t start;
    struct bytes code;
    uint8_t *flags;  /* for each byte */
    size_t searched; /* for code that no direct jump leads to */
    bool has_table;  /* a jump whose targets are not known */
    bool has_call;   /* which an exception may leave for a handler */
    bool has_data;
};

struct path {
    uint64_t address;
    bool has_frame;
    bool is_guess;
};

struct paths {
    struct path *items;
    size_t count;
    size_t capacity;
};

static void add(struct addresses *list, uint64_t address)
{
    *ARRAY_PUSH(list->items, list->count, list->capacity) = address;
}

static struct instruction decode(const struct code_file *file, struct bytes code, uint64_t address)
{
    return instruction_decode(code, address, gelf_getclass(file->elf) == ELFCLASS32);
}

static bool find_bounds(const struct code_file *file, uint64_t address, uint64_t *start,
                        uint64_t *end)
{
    const struct fde *entry = fde_index_find(file->functions, address);
    const struct symbol *symbol = symbols_find(file->symbols, address);
    if (plt_holds(file->elf, address) || (!entry && !symbol))
        return false;
    *start = entry ? entry->start : symbol->start;
    *end = entry ? entry->end : symbol->end;
    return *end - *start <= bytes_at(file->elf, *start).size;
}

uint64_t flow_function_at(const struct code_file *file, uint64_t address)
{
    uint64_t start = 0;
    uint64_t end = 0;
    return find_bounds(file, address, &start, &end) ? start : 0;
}

/* Null if it is not known where that code ends, or if the flow does not go there. */
static struct piece *piece_at(struct flow *flow, uint64_t address)
{
    uint64_t start = 0;
    uint64_t end = 0;
    if (!find_bounds(flow->file, address, &start, &end))
        return NULL;
    struct piece *piece = TABLE_FIND(&flow->pieces, start);
    if (piece || (flow->stays && flow->n_bytes > 0) || end - start > FLOW_BYTES_MAX - flow->n_bytes)
        return piece && address - start < piece->code.size ? piece : NULL;
    flow->n_bytes += end - start;
    piece = TABLE_INSERT(&flow->pieces, start, struct piece, NULL);
    *piece = (struct piece){.start = start,
                            .code = {bytes_at(flow->file->elf, start).data, end - start},
                            .flags = xcalloc(end - start, 1)};
    return piece;
}

static int cannot_follow(uint64_t address, struct error *error)
{
    return error_set(error, ERROR_UNSUPPORTED, "its code cannot be told from data at 0x%" PRIx64,
                     address);
}

/* The C library jumps over a lock prefix, so that counts as an instruction of its own. */
static bool claim(struct piece *piece, size_t at, const struct instruction *instruction)
{
    size_t first_inside = 1 + instruction->is_locked;
    if (instruction->kind == INSTRUCTION_INVALID || (piece->flags[at] & BYTE_INSIDE))
        return false;
    for (size_t i = 0; i < instruction->length; i++) {
        if (i >= first_inside && (piece->flags[at + i] & BYTE_BEGINS))
            return false;
        piece->flags[at + i] |= i < first_inside ? BYTE_BEGINS : BYTE_INSIDE;
    }
    return true;
}

static void go_to(struct flow *flow, struct paths *paths, struct path path)
{
    struct piece *piece = piece_at(flow, path.address);
    flow->escapes |= !piece;
    if (!piece)
        return;
    piece->flags[path.address - piece->start] |= BYTE_TARGET;
    *ARRAY_PUSH(paths->items, paths->count, paths->capacity) = path;
}

/* A library reaches its own functions through its tables of imports too. Should another file's take
 * the place of one, the call is merely unfinished. */
static uint64_t imported_target(const struct code_file *file, const struct instruction *jump)
{
    struct plt_stub stub = {0};
    struct relocation slot = {0};
    if (jump->target ? !plt_find(file->elf, jump->target, &stub)
                     : !jump->operand || !relocation_of_slot(file->elf, jump->operand, &slot))
        return 0;
    ARRAY_FOREACH (symbol, file->symbols->items, file->symbols->count)
        if (text_equal(symbol->name, stub.symbol ?: slot.symbol))
            return symbol->start;
    return 0;
}

/* Compilers name the parts of a function with a dot, as in f.cold. */
static bool is_in_other_function(const struct flow *flow, uint64_t address)
{
    const struct symbol *symbol = symbols_find(flow->file->symbols, address);
    return symbol && symbol->start != flow->function && !strchr(symbol->name, '.');
}

/* An indirect jump is a tail call only if the function's frame is gone by then. */
static void note_transfer(struct flow *flow, struct piece *piece, struct paths *paths,
                          struct path path, const struct instruction *instruction, bool after_add)
{
    bool jumps = instruction->kind == INSTRUCTION_JUMP || instruction->kind == INSTRUCTION_BRANCH;
    piece->has_call |= instruction->kind == INSTRUCTION_CALL;
    piece->has_data |= instruction->operand != piece->start &&
                       instruction->operand - piece->start < piece->code.size;
    if (instruction->kind == INSTRUCTION_PLAIN && (instruction->operand || instruction->constant))
        add(&flow->taken, instruction->operand
                              ? imported_target(flow->file, instruction) ?: instruction->operand
                              : instruction->constant);
    if (instruction->kind == INSTRUCTION_RETURN)
        add(&flow->returns, path.address);
    if (instruction->kind == INSTRUCTION_CALL && instruction->target == flow->function)
        add(&flow->comebacks, path.address + instruction->length);
    if (jumps && instruction->target == flow->function && !is_in_other_function(flow, path.address))
        add(&flow->restarts, path.address);
    if (jumps && instruction->target)
        go_to(flow, paths, (struct path){instruction->target, path.has_frame, path.is_guess});
    if (jumps && !instruction->target) {
        piece->has_table |= !instruction->operand;
        flow->escapes |=
            instruction->operand || (!path.has_frame && !after_add && !instruction->is_untracked);
    }
}

static int walk(struct flow *flow, struct paths *paths, struct path path, struct error *error)
{
    struct piece *piece = piece_at(flow, path.address);
    struct instruction last = {0};
    for (size_t at; (at = path.address - piece->start) < piece->code.size;) {
        if (piece->flags[at] & BYTE_BEGINS)
            return 0;
        struct bytes code = {piece->code.data + at, piece->code.size - at};
        struct instruction instruction = decode(flow->file, code, path.address);
        if (!claim(piece, at, &instruction) || (path.is_guess && instruction.is_odd))
            return cannot_follow(path.address, error);
        if (instruction.kind == INSTRUCTION_JUMP || instruction.kind == INSTRUCTION_BRANCH)
            instruction.target = imported_target(flow->file, &instruction) ?: instruction.target;
        note_transfer(flow, piece, paths, path, &instruction,
                      last.sum && last.sum == instruction.via);
        if (instruction.kind >= INSTRUCTION_JUMP)
            return 0;
        path.has_frame = instruction.stack ? instruction.stack > 0 : path.has_frame;
        path.address += instruction.length;
        last = instruction;
    }
    /* Assembly may run on into the next function. Padding, and a call that ends a piece, do not. */
    if (last.kind != INSTRUCTION_CALL && !path.is_guess)
        go_to(flow, paths, path);
    return 0;
}

/* Jump tables and exception handlers lead to code that no instruction names. A compiler puts only
 * such code and padding between the rest, but assembly may keep its constants there. */
static int find_hidden_path(struct flow *flow, struct paths *paths, struct error *error)
{
    TABLE_FOREACH (struct piece, piece, &flow->pieces) {
        if (!piece->has_table && (!piece->has_call || piece->has_data))
            continue;
        while (piece->searched < piece->code.size &&
               (piece->flags[piece->searched] & (BYTE_BEGINS | BYTE_INSIDE)))
            piece->searched++;
        if (piece->searched == piece->code.size)
            continue;
        if (piece->has_data && !fde_index_find(flow->file->functions, piece->start))
            return cannot_follow(piece->start + piece->searched, error);
        go_to(flow, paths, (struct path){piece->start + piece->searched, true, true});
        return 0;
    }
    return 0;
}

int flow_follow(struct flow *flow, uint64_t address, struct error *error)
{
    if (!piece_at(flow, address))
        return error_set(error, ERROR_UNSUPPORTED, "nothing says where its code ends");
    struct paths paths = {0};
    *ARRAY_PUSH(paths.items, paths.count, paths.capacity) = (struct path){address};
    int result = 0;
    while (result == 0 && paths.count > 0) {
        result = walk(flow, &paths, paths.items[--paths.count], error);
        if (result == 0 && paths.count == 0)
            result = find_hidden_path(flow, &paths, error);
    }
    free(paths.items);
    return result;
}

void flow_done(struct flow *flow)
{
    TABLE_FOREACH (struct piece, piece, &flow->pieces)
        free(piece->flags);
    table_done(&flow->pieces);
    free(flow->returns.items);
    free(flow->restarts.items);
    free(flow->comebacks.items);
    free(flow->taken.items);
}

bool flow_is_safe(const struct code_file *file, uint64_t address)
{
    return decode(file, bytes_at(file->elf, address), address).is_probeable;
}

uint64_t flow_safe_place(const struct flow *flow, uint64_t address)
{
    uint64_t start = flow_function_at(flow->file, address);
    const struct piece *piece = TABLE_FIND(&flow->pieces, start);
    for (int i = 0; piece && i < SLIDE_MAX && address - start < piece->code.size; i++) {
        uint8_t flags = piece->flags[address - start];
        if (!(flags & BYTE_BEGINS) || (i > 0 && (flags & BYTE_TARGET)))
            return 0;
        struct instruction instruction =
            decode(flow->file, bytes_at(flow->file->elf, address), address);
        if (instruction.is_probeable || !instruction.is_invisible)
            return instruction.is_probeable ? address : 0;
        address += instruction.length;
    }
    return 0;
}
