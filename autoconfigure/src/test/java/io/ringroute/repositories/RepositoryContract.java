package io.ringroute.repositories;

import static io.ringroute.testing.TestApp.keyOn;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.ringroute.CrossShardException;
import io.ringroute.PartialWriteException;
import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.testing.IsolationRun;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.StringJoiner;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.springframework.dao.IncorrectResultSizeDataAccessException;
import org.springframework.data.domain.Example;
import org.springframework.data.domain.ExampleMatcher;
import org.springframework.data.domain.Limit;
import org.springframework.data.domain.Page;
import org.springframework.data.domain.PageRequest;
import org.springframework.data.domain.ScrollPosition;
import org.springframework.data.domain.Slice;
import org.springframework.data.domain.Sort;
import org.springframework.data.domain.Window;

/** What every repository must do on three shards, judged by the same application on one plain database. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class RepositoryContract {

    static final String A = keyOn(0, 0);
    static final String NEIGHBOUR = keyOn(0, 1);
    static final String B = keyOn(1, 0);
    static final String C = keyOn(2, 0);
    static final int SIZE = 420;

    /** Texts that a code point order, a linguistic one and a case-blind one each sort differently. */
    private static final List<String> NAMES = Arrays.asList(
            "apple", "Apple", "Zebra", "éclair", "eclair", "a b", "ab", "_x", "10", "9", "o'neil", "", null);

    final Shop.Module module;
    final Shop.Server server;
    Shop shop;
    Shop plain;
    Purchases purchases;
    private boolean seeded;

    RepositoryContract(Shop.Module module, Shop.Server server) {
        this.module = module;
        this.server = server;
    }

    Shop startSharded() {
        return Shop.sharded(module.app().with("ringroute.limits.merge-memory=750KB"), server, 3);
    }

    @BeforeAll
    void start() {
        plain = Shop.plain(module, server);
        shop = startSharded();
        purchases = shop.purchases();
    }

    @AfterAll
    void stop() {
        Stream.of(shop, plain).filter(Objects::nonNull).forEach(Shop::close);
    }

    /** Gives both applications the large data set, which the test must not change. */
    void large() {
        if (!seeded) {
            fill(SIZE);
            seeded = true;
        }
    }

    /** Gives both applications a small data set to change: p0 to p11, of A, NEIGHBOUR, B and C in turn. */
    void small() {
        fill(12);
        seeded = false;
    }

    private void fill(int size) {
        for (Shop each : List.of(shop, plain)) {
            each.clear();
            Random random = new Random(7);
            List<Purchase> all = new ArrayList<>();
            for (int i = 0; i < size; i++) {
                String tenant = List.of(A, NEIGHBOUR, B, C).get(i % 4);
                String name = i < 12 ? "n" + i : NAMES.get(random.nextInt(NAMES.size()));
                Integer amount = i < 12 ? Integer.valueOf(i) : random.nextInt(9) == 0 ? null : random.nextInt(50);
                Purchase purchase = Purchase.of("p" + i, tenant, name, amount);
                purchase.receipt =
                        new UUID((random.nextLong() & ~0xF000L) | 0x4000L, random.nextLong() | Long.MIN_VALUE);
                purchase.placed = LocalDate.of(2024, 1, 1).plusDays(random.nextInt(90));
                purchase.status = List.of(Purchase.Status.values()).get(random.nextInt(3));
                all.add(purchase);
            }
            assertThat(each.purchases().saveAll(all))
                    .map(Purchase::getId)
                    .isEqualTo(all.stream().map(Purchase::getId).toList());
        }
    }

    void same(Function<Purchases, ?> query) {
        String expected = text(query.apply(plain.purchases()));
        assertThat(text(query.apply(purchases))).isEqualTo(expected);
    }

    void sameRows() {
        assertThat(shop.rows()).isEqualTo(plain.rows());
        assertThat(shop.misplaced()).isEmpty();
    }

    static String text(Object result) {
        if (result instanceof Slice<?> slice) {
            return text(slice.getContent())
                    + slice.hasNext()
                    + (slice instanceof Page<?> page ? page.getTotalElements() : "");
        } else if (result instanceof Window<?> window) {
            return text(window.getContent()) + window.hasNext();
        } else if (result instanceof Iterable<?> many) {
            StringJoiner all = new StringJoiner(" ");
            many.forEach(each -> all.add(text(each)));
            return all.toString();
        } else if (result instanceof Object[] row) {
            return Arrays.toString(row);
        }
        return result instanceof Purchases.Named named ? "" + named.getName() : String.valueOf(result);
    }

    static List<String> sortedIds(List<Purchase> found) {
        return found.stream().map(Purchase::getId).sorted().toList();
    }

    static Example<Purchase> like(String tenant, Integer amount) {
        return Example.of(
                Purchase.of(null, tenant, null, amount),
                ExampleMatcher.matching().withIgnorePaths("lines"));
    }

    @Test
    void rowsAndChildrenLieOnTheShardOfTheirKey() {
        large();
        sameRows();
        assertThat(shop.rowsOn(0)).hasSize(SIZE / 2);
        assertThat(shop.rowsOn(2)).hasSize(SIZE / 4);
    }

    @Test
    void derivedQueriesAskEveryShardThatCouldMatch() {
        large();
        same(each -> each.findByTenantOrderById(B));
        same(each -> each.findByTenantOrderById(null));
        same(each -> each.findByAmountGreaterThanAndTenantOrderById(20, C));
        same(each -> each.findByTenantInOrderById(List.of(A, C)));
        same(each -> each.findByTenantInOrderById(List.of()));
        same(each -> each.findByTenantNotOrderById(B));
        same(each -> each.findByTenantIgnoreCaseOrderById(B.toUpperCase(Locale.ROOT)));
        same(each -> each.findByTenantOrAmountOrderById(B, 7));
        same(each -> each.sizeOf(A, B));
        same(each -> each.totalOf(C));
    }

    @Test
    void keyedQueriesNeedOnlyTheirShard() {
        large();
        // A write transaction refuses a scatter, so these succeed only by being routed.
        shop.inTransaction(false, () -> {
            assertThat(purchases.findByTenantInOrderById(List.of())).isEmpty();
            assertThat(purchases.findByAmountGreaterThanAndTenantOrderById(20, C))
                    .isNotEmpty();
            assertThat(purchases.findByTenantInOrderById(List.of(C))).hasSize(SIZE / 4);
            assertThat(purchases.count(like(C, null))).isEqualTo(SIZE / 4);
            assertThat(purchases.findByAmountLessThanOrderById(99, C))
                    .isNotEmpty()
                    .allMatch(each -> each.tenant.equals(C));
            return null;
        });
    }

    @Test
    void scattersMergeInTheOrderOfTheDatabase() {
        large();
        for (String property : List.of("name", "amount", "receipt", "placed", "status", "tenant")) {
            for (Sort.Order order : List.of(
                    Sort.Order.asc(property),
                    Sort.Order.desc(property),
                    Sort.Order.asc(property).nullsFirst(),
                    Sort.Order.desc(property).nullsFirst(),
                    Sort.Order.asc(property).nullsLast())) {
                same(each -> each.findAll(Sort.by(order, Sort.Order.desc("id"))));
            }
        }
        same(each -> each.findAll(Sort.by(Sort.Order.asc("name").ignoreCase(), Sort.Order.asc("id"))));
        same(Purchases::findTop7ByOrderByNameDescIdAsc);
        same(Purchases::findFirstByOrderByReceiptDesc);
        same(each -> each.findByNameContaining("a", Sort.by("name", "id"), Limit.of(11)).stream()
                .limit(11)
                .toList());
    }

    @Test
    void pagesAndSlicesAreThoseOfOneDatabase() {
        large();
        for (int page : new int[] {0, 3, 9, 10, 100_000}) {
            PageRequest request = PageRequest.of(page, 40, Sort.by("name", "id"));
            same(each -> each.findAll(request));
            same(each -> each.findByAmountGreaterThan(5, request));
            same(each -> each.findByAmountNotNull(request));
        }
        Set<String> seen = new HashSet<>();
        IntStream.range(0, 5)
                .forEach(page -> purchases.findAll(PageRequest.of(page, 100)).forEach(each -> seen.add(each.id)));
        assertThat(seen).hasSize(SIZE);
    }

    /** One shard has more rows than {@code merge-memory} allows a merge in memory. */
    @Test
    void aStreamOfAnyLengthIsMergedWithItsChildren() {
        small();
        for (Shop each : List.of(shop, plain)) {
            each.purchases()
                    .saveAll(IntStream.range(0, 260)
                            .mapToObj(i -> Purchase.of("d" + i, B, NAMES.get(i % NAMES.size()), 1))
                            .toList());
        }
        for (boolean readOnly : List.of(true, false)) {
            Function<Shop, String> streamed = each -> each.inTransaction(readOnly, () -> {
                try (Stream<Purchase> all = each.purchases().streamByAmountLessThanOrderByNameAscIdAsc(30)) {
                    return text(
                            all.map(purchase -> purchase + "" + purchase.lines).toList());
                }
            });
            assertThat(streamed.apply(shop)).isEqualTo(streamed.apply(plain));
        }
    }

    @Test
    void aDeepOffsetIsRefusedRatherThanHeldInMemory() {
        small();
        purchases.saveAll(IntStream.range(0, 300)
                .mapToObj(i -> Purchase.of("d" + i, B, "deep", 1))
                .toList());
        assertThatThrownBy(() -> purchases.findAll(PageRequest.of(28, 10, Sort.by("id"))))
                .isInstanceOf(RoutingException.class)
                .hasMessageContaining("keyset");
    }

    @Test
    void countsIdsAndSingleResultsSpanTheShards() {
        large();
        same(Purchases::count);
        same(each -> sortedIds(each.findAll()));
        same(each -> each.countByAmountLessThan(20));
        same(each -> List.of(
                each.existsByName("n7"), each.existsByName("none"), each.existsById("p3"), each.existsById("x")));
        same(each -> List.of(each.findById("p2"), each.findById("x"), each.findByName("n3"), each.findByName("none")));
        same(each -> sortedIds(each.findAllById(List.of("p0", "p2", "p3", "x"))));
        assertThatThrownBy(() -> purchases.findByName("Zebra"))
                .isInstanceOf(IncorrectResultSizeDataAccessException.class);
    }

    @Test
    void projectionsAndWrappersAreMerged() {
        large();
        same(Purchases::findNamedByAmountNotNullOrderByAmountDescIdAsc);
        same(each -> each.findByStatusOrderByNameAscIdAsc(Purchase.Status.OPEN, Purchases.Summary.class));
        same(each -> each.findByStatusOrderById(Purchase.Status.BILLED));
        same(each -> each.readByAmountOrderById(7).join());
        Function<Shop, String> streamed = each -> each.inTransaction(true, () -> {
            try (Stream<Purchase> all = each.purchases().streamByAmountLessThanOrderByNameAscIdAsc(30);
                    Stream<Purchase> one = each.purchases().streamByTenantOrderById(B)) {
                return text(all.toList())
                        + text(one.map(purchase -> purchase.lines.size()).toList());
            }
        });
        assertThat(streamed.apply(shop)).isEqualTo(streamed.apply(plain));
    }

    @Test
    void queriesByExampleAreRoutedOrScattered() {
        large();
        Sort sort = Sort.by("name", "id");
        for (Example<Purchase> example : List.of(like(B, null), like(null, 7), like(null, null))) {
            same(each -> each.findAll(example, sort));
            same(each -> each.findAll(example, PageRequest.of(1, 3, sort)));
            same(each -> List.of(each.count(example), each.exists(example)));
            same(each ->
                    each.findBy(example, query -> query.sortBy(sort).limit(5).all()));
            same(each ->
                    each.findBy(example, query -> query.sortBy(sort).limit(5).scroll(ScrollPosition.offset(2))));
        }
    }

    @Test
    void handWrittenSqlWithNoKeyIsMerged() {
        large();
        assertThat(purchases.rowsOnShard()).isEqualTo(420);
        assertThat(shop.partitions().onEachShard(purchases::rowsOnShard).values())
                .containsExactly(210L, 105L, 105L);
        assertThat(shop.partitions().call(A, purchases::rowsOnShard))
                .as("routed, but not filtered")
                .isEqualTo(210);
    }

    @Test
    void deletesReachTheirRows() {
        small();
        same(each -> each.deleteByAmountLessThan(3));
        for (Purchases each : List.of(purchases, plain.purchases())) {
            each.deleteById("p3");
            each.deleteById("missing");
            each.delete(each.findById("p6").orElseThrow());
            each.deleteAllById(List.of("p4", "p7"));
            each.deleteAll(each.findAllById(List.of("p8", "p10")));
        }
        sameRows();
        assertThat(shop.rows()).hasSize(3);
        purchases.deleteAll();
        assertThat(shop.rows()).isEmpty();
    }

    @Test
    void aTransactionFindsByIdAndEdits() {
        small();
        for (Shop each : List.of(shop, plain)) {
            each.inTransaction(false, () -> {
                assertThat(each.purchases().findById("missing")).isEmpty();
                Purchase found = each.purchases().findById("p3").orElseThrow();
                found.name = "edited";
                found.lines.add(new PurchaseLine("more"));
                assertThat(each.purchases().findById("missing")).isEmpty();
                each.purchases().save(Purchase.of("new", C, "new", 1));
                assertThat(each.purchases().existsById("new")).isTrue();
                each.purchases().deleteById("p7");
                assertThat(each.purchases().countByTenant(A))
                        .as("in a transaction of its own")
                        .isEqualTo(3);
                return module == Shop.Module.JPA ? found : each.purchases().save(found);
            });
            each.inTransaction(false, () -> {
                Purchase found = each.purchases().findByName("n2").orElseThrow();
                found.amount = 99;
                return module == Shop.Module.JPA ? found : each.purchases().save(found);
            });
        }
        sameRows();
        assertThat(shop.rowsOn(2)).contains("p3/" + C + "/edited/3/more");
    }

    @Test
    void aTransactionRefusesASecondShardAndRollsBack() {
        small();
        for (Supplier<?> second : List.<Supplier<?>>of(
                () -> purchases.save(Purchase.of("y", B, "y", 1)),
                () -> purchases.findByTenantOrderById(B),
                () -> purchases.save(purchases.findById("p2").orElseThrow()))) {
            assertThatThrownBy(() -> shop.inTransaction(false, () -> {
                        purchases.save(Purchase.of("x", A, "x", 1));
                        return second.get();
                    }))
                    .isInstanceOf(CrossShardException.class)
                    .hasMessageContainingAll("s0", "s1");
        }
        for (Supplier<?> scatter : List.<Supplier<?>>of(
                () -> purchases.deleteByAmountLessThan(9),
                () -> purchases.saveAll(List.of(Purchase.of("x", A, "x", 1), Purchase.of("y", B, "y", 1))))) {
            assertThatThrownBy(() -> shop.inTransaction(false, scatter)).isInstanceOf(RoutingException.class);
        }
        sameRows();
    }

    @Test
    void aBatchThatFailsSaysWhatWasWritten() {
        small();
        List<Purchase> batch = List.of(
                Purchase.of("w", A, "w", 1),
                Purchase.of("x", B, "x", -1),
                Purchase.of("y", A, "y", 1),
                Purchase.of("z", C, "z", 1));
        assertThatThrownBy(() -> purchases.saveAll(batch))
                .isInstanceOfSatisfying(PartialWriteException.class, failure -> {
                    assertThat(failure.getWritten()).containsExactly(0, 2);
                    assertThat(failure.getNotWritten()).containsExactly(1, 3);
                });
        assertThat(sortedIds(purchases.findAllById(List.of("w", "x", "y", "z"))))
                .containsExactly("w", "y");
    }

    @Test
    void aNullKeyIsRefusedAndNothingWritten() {
        small();
        assertThatThrownBy(() -> purchases.save(Purchase.of("x", null, "x", 1)))
                .isInstanceOf(RoutingException.class)
                .hasMessageContainingAll("Purchase", "tenant");
        assertThatThrownBy(
                        () -> purchases.saveAll(List.of(Purchase.of("y", A, "y", 1), Purchase.of("x", null, "x", 1))))
                .hasMessageContainingAll("Purchase", "tenant");
        sameRows();
    }

    @Test
    void aChangedKeyIsRefused() {
        small();
        for (String other : List.of(B, NEIGHBOUR)) {
            Purchase loaded = purchases.findByTenantOrderById(A).get(0);
            loaded.tenant = other;
            assertThatThrownBy(() -> purchases.save(loaded))
                    .isInstanceOf(RoutingException.class)
                    .hasMessageContaining("cannot change");
        }
        sameRows();
    }

    @Test
    void anIdOnTwoShardsIsNotGuessedAt() {
        small();
        shop.databases().get(1).direct().update("insert into purchase (id, tenant) values ('p0', ?)", B);
        assertThatThrownBy(() -> purchases.findById("p0")).hasMessageContaining("Several shards");
        assertThatThrownBy(() -> purchases.deleteById("p0")).hasMessageContaining("Several shards");
    }

    @Test
    void entitiesWithNoKeyLiveAtHomeWhateverTheScope() {
        small();
        Countries countries = shop.context().getBean(Countries.class);
        Country country = new Country();
        country.id = "NZ";
        shop.partitions().run(B, () -> countries.save(country));
        assertThat(shop.databases())
                .map(each -> each.direct().queryForObject("select count(*) from country", Integer.class))
                .containsExactly(1, 0, 0);
        assertThat(shop.partitions().call(C, countries::findAll)).hasSize(1);
        assertThat(countries.findById("NZ")).isPresent();
    }

    @Test
    void aScopeSeesNoNeighbour() {
        small();
        List<String> own = List.of("p0", "p4", "p8");
        shop.partitions().run(A, () -> {
            assertThat(sortedIds(purchases.findAll())).isEqualTo(own);
            assertThat(sortedIds(purchases.findAll(like(null, null)))).isEqualTo(own);
            assertThat(sortedIds(purchases.findByTenantOrAmountOrderById(A, 1))).isEqualTo(own);
            assertThat(sortedIds(purchases.findAllById(List.of("p0", "p1", "p2"))))
                    .containsExactly("p0");
            assertThat(purchases
                            .findByAmountGreaterThan(0, PageRequest.of(0, 1))
                            .getTotalElements())
                    .isEqualTo(2);
            assertThat(purchases.findByTenantOrderById(NEIGHBOUR)).isEmpty();
            assertThat(purchases.findByTenantOrderById(B)).isEmpty();
            assertThat(purchases.findNamedByAmountNotNullOrderByAmountDescIdAsc())
                    .map(Purchases.Named::getName)
                    .containsExactly("n8", "n4", "n0");
            assertThat(purchases.count()).isEqualTo(3);
            assertThat(purchases.findById("p0")).isPresent();
            assertThat(purchases.findById("p1")).isEmpty();
            assertThat(purchases.existsById("p1") || purchases.existsByName("n1"))
                    .isFalse();
            assertThatThrownBy(() -> purchases.totalOf(NEIGHBOUR)).isInstanceOf(ScopeViolationException.class);
        });
    }

    @Test
    void aScopeChangesNoNeighbour() {
        small();
        List<String> others =
                shop.rows().stream().filter(row -> !row.contains("/" + A + "/")).toList();
        shop.partitions().run(A, () -> {
            for (Purchase forged : List.of(
                    Purchase.of("x", NEIGHBOUR, "x", 1),
                    Purchase.of("p1", A, "x", 1).stored())) {
                assertThatThrownBy(() -> purchases.save(forged)).isInstanceOf(ScopeViolationException.class);
            }
            assertThatThrownBy(() -> purchases.delete(
                            Purchase.of("p1", NEIGHBOUR, "x", 1).stored()))
                    .isInstanceOf(ScopeViolationException.class);
            // Whether these are refused or find nothing depends on what was loaded lately.
            var unusedSave = catchThrowable(() -> purchases.save(Purchase.of("p1", A, "x", 1)));
            var unusedDelete = catchThrowable(
                    () -> purchases.delete(Purchase.of("p5", A, "x", 1).stored()));
            purchases.deleteById("p1");
            purchases.deleteAllById(List.of("p5", "p2"));
            assertThat(purchases.deleteByAmountLessThan(6)).isEqualTo(2);
            purchases.deleteAll();
        });
        assertThat(shop.rows()).isEqualTo(others);
    }

    @Test
    void aScopeMayChangeInsideOneTransaction() {
        small();
        Partitions partitions = shop.partitions();
        shop.inTransaction(false, () -> {
            assertThat(sortedIds(partitions.call(A, purchases::findAll))).containsExactly("p0", "p4", "p8");
            assertThat(sortedIds(partitions.call(NEIGHBOUR, purchases::findAll)))
                    .containsExactly("p1", "p5", "p9");
            assertThat(partitions.call(NEIGHBOUR, () -> purchases.findById("p0")))
                    .isEmpty();
            partitions.run(NEIGHBOUR, () -> purchases.deleteById("p0"));
            assertThat(partitions.call(A, () -> purchases.findById("p0"))).isPresent();
            return assertThat(purchases.findByTenantInOrderById(List.of(A, NEIGHBOUR)))
                    .hasSize(6);
        });
        sameRows();
    }

    @Test
    void tenantsThatWorkAtOnceNeverSeeOrChangeEachOther() throws Exception {
        seeded = false;
        shop.clear();
        IsolationRun.check(new PurchaseStore(shop), shop.partitions());
    }

    @Test
    void aTransactionFindsSeveralIds() {
        small();
        shop.inTransaction(false, () -> {
            assertThat(purchases.findAllById(List.of("none"))).isEmpty();
            return assertThat(sortedIds(purchases.findAllById(List.of("p2", "p6", "none"))))
                    .containsExactly("p2", "p6");
        });
        assertThat(sortedIds(shop.inTransaction(false, () -> purchases.findAllById(List.of("p2", "p3")))))
                .containsExactly("p2", "p3");
    }

    @Test
    void keylessReadsInATransactionSeeItsWrites() {
        small();
        long before = purchases.count();
        shop.inTransaction(false, () -> {
            purchases.save(Purchase.of("x", B, "added", 1));
            assertThat(purchases.count()).isEqualTo(before + 1);
            assertThat(sortedIds(purchases.findAll())).contains("x", "p2", "p3");
            assertThat(purchases.findByName("added")).isPresent();
            assertThat(purchases.findById("p3")).isPresent();
            purchases.deleteById("p2");
            return assertThat(purchases.count()).isEqualTo(before);
        });
        assertThat(sortedIds(purchases.findAll())).contains("x").doesNotContain("p2");
    }

    @Test
    void aRequiredScopeFailsClosed() {
        small();
        try (var strict = module.app()
                .with("ringroute.tenant.required=true")
                .sqlShards(shop.databases())
                .start()) {
            Purchases guarded = strict.getBean(Purchases.class);
            Partitions partitions = strict.getBean(Partitions.class);
            for (Supplier<?> call : List.<Supplier<?>>of(
                    guarded::findAll,
                    () -> guarded.findById("p0"),
                    () -> guarded.findByTenantOrderById(A),
                    () -> guarded.deleteByAmountLessThan(5),
                    () -> guarded.save(Purchase.of("x", A, "x", 1)),
                    guarded::rowsOnShard)) {
                assertThatThrownBy(call::get).isInstanceOf(ScopeViolationException.class);
            }
            assertThat(partitions.call(B, () -> guarded.findAll())).hasSize(3);
            assertThat(partitions.acrossTenants(() -> guarded.findAll())).hasSize(12);
        }
    }
}
