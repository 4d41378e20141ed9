#include "daemon/worker/name/known_stacks.h"
#include "tests/unit/unit.h"

#define DEPTH_MAX 9

/* Three frames and two states give many stacks that are equal, or one the start of another. */
static void test_equal_stacks_and_only_those_have_one_id(void **state)
{
    struct frame_list list = {0};
    struct known_stacks stacks;
    struct table expected = {0};
    uint64_t seed = 1;
    known_stacks_init(&stacks, &list);
    for (int round = 0; round < 20000; round++) {
        uint32_t key[1 + DEPTH_MAX] = {next_random(&seed) % 2};
        uint32_t *frames = key + 1;
        size_t depth = next_random(&seed) % (DEPTH_MAX + 1);
        for (size_t i = 0; i < depth; i++)
            frames[i] = 1 + next_random(&seed) % 3;
        uint32_t id = known_stacks_add(&stacks, frames, depth, (struct stack_state){.end = key[0]});

        uint32_t *first_id = TABLE_INSERT(&expected, key, uint32_t, NULL);
        *first_id = *first_id ?: table_count(&expected);
        assert_int_equal(id, *first_id);
        const struct stream_stack *stack = stacks.items[id].stack;
        assert_int_equal(stack->end, key[0]);
        assert_int_equal(stack->n_frames, depth);
        for (struct stack_cursor at = stack_begin(stack); depth > 0;)
            assert_int_equal(stack_next_index(&at), frames[--depth]);
    }
    known_stacks_done(&stacks);
    table_done(&expected);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_equal_stacks_and_only_those_have_one_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
