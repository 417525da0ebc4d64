/* How a pool divides slabs into regions, reuses them and evicts them. */
#include "daemon/memory/pool.h"
#include "tests/support/unit.h"

/* The pool never looks into a block, so its slabs need none here. */
static struct region obtain(struct pool *pool, uint64_t size) {
    struct region region;
    if (!pool_take(pool, size, POOL_FIT_CLOSE, &region))
        pool_take_first(pool, pool_reserve(pool, size), &region);
    assert_true(region.slab->slot_size >= size);
    assert_int_equal(region.place.offset % GPU_ALIGNMENT, 0);
    assert_true(region.place.offset + region.slab->slot_size <= region.slab->size);
    return region;
}

static void assert_empties(struct pool *pool) {
    assert_int_equal(pool->used, 0);
    assert_int_equal(pool->spare, pool->reserved);
    for (struct slab *slab; (slab = pool_evict(pool, UINT64_MAX));)
        pool_forget(pool, slab);
    assert_int_equal(pool->reserved, 0);
}

TEST(sizes_are_rounded_up) {
    const uint64_t sizes[][2] = {{0, 256},
                                 {256, 256},
                                 {257, 512},
                                 {MIB, MIB},
                                 {MIB + 1, MIB + 64 * KIB},
                                 {40960 * MIB, 40960 * MIB}};
    for (size_t i = 0; i < COUNT(sizes); i++)
        assert_int_equal(pool_slot_size(sizes[i][0]), sizes[i][1]);
}

TEST(small_regions_share_a_slab) {
    struct pool pool;
    pool_init(&pool, 1024 * MIB);
    struct region first = obtain(&pool, 3000), second = obtain(&pool, 4096);
    assert_ptr_equal(first.slab, second.slab);
    assert_int_equal(pool.used, 8192);
    pool_give(&pool, &first, 0);
    assert_null(pool_evict(&pool, UINT64_MAX));
    pool_give(&pool, &second, 0);
    assert_empties(&pool);
}

TEST(a_large_slab_is_reused_for_a_near_size) {
    struct pool pool;
    pool_init(&pool, 1024 * MIB);
    struct region region = obtain(&pool, 100 * MIB);
    const struct slab *slab = region.slab;
    pool_give(&pool, &region, 0);
    assert_false(pool_take(&pool, 100 * MIB + 1, POOL_FIT_CLOSE, &region));
    assert_false(pool_take(&pool, 50 * MIB, POOL_FIT_CLOSE, &region));
    assert_true(pool_take(&pool, 95 * MIB, POOL_FIT_CLOSE, &region));
    assert_ptr_equal(region.slab, slab);
    assert_int_equal(pool.spare, 0);
    pool_give(&pool, &region, 0);
    assert_empties(&pool);
}

TEST(spare_slabs_are_evicted_by_age) {
    struct pool pool;
    pool_init(&pool, 1024 * MIB);
    struct region young = obtain(&pool, 4), old = obtain(&pool, 2 * MIB);
    struct slab *slab = old.slab;
    pool_give(&pool, &old, 10);
    pool_give(&pool, &young, 20);
    assert_null(pool_evict(&pool, 9));
    assert_ptr_equal(pool_evict(&pool, 15), slab);
    assert_null(pool_evict(&pool, 15));
    assert_false(pool_take(&pool, 2 * MIB, POOL_FIT_CLOSE, &old));
    pool_forget(&pool, slab);
    assert_empties(&pool);
}

TEST(slabs_shrink_to_fit_a_small_limit) {
    struct pool pool;
    pool_init(&pool, MIB);
    struct region regions[] = {obtain(&pool, 4), obtain(&pool, 4 * KIB), obtain(&pool, 64 * KIB),
                               obtain(&pool, 512 * KIB)};
    assert_true(pool.reserved <= MIB);
    for (size_t i = 0; i < COUNT(regions); i++)
        pool_give(&pool, &regions[i], 0);
    assert_empties(&pool);
}

TEST(regions_never_overlap) {
    struct pool pool;
    pool_init(&pool, UINT64_MAX);
    struct region regions[500] = {0};
    for (uint64_t now = 0; now < 20000; now++) {
        struct region *region = &regions[draw(COUNT(regions))];
        if (region->slab) {
            pool_give(&pool, region, now);
            continue;
        }
        *region = obtain(&pool, draw(1U << draw(24)));
        for (const struct region *other = regions; other < regions + COUNT(regions); other++)
            assert_true(other == region || other->slab != region->slab ||
                        other->place.offset != region->place.offset);
        struct slab *evicted = draw(10) ? NULL : pool_evict(&pool, now);
        if (evicted)
            pool_forget(&pool, evicted);
    }
    for (size_t i = 0; i < COUNT(regions); i++) {
        if (regions[i].slab)
            pool_give(&pool, &regions[i], 0);
    }
    assert_empties(&pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_rounded_up),
        cmocka_unit_test(small_regions_share_a_slab),
        cmocka_unit_test(a_large_slab_is_reused_for_a_near_size),
        cmocka_unit_test(spare_slabs_are_evicted_by_age),
        cmocka_unit_test(slabs_shrink_to_fit_a_small_limit),
        cmocka_unit_test(regions_never_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
