package io.ringroute.children.shared;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.PartitionKey;
import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityGraph;
import jakarta.persistence.EntityManager;
import jakarta.persistence.FetchType;
import jakarta.persistence.Id;
import jakarta.persistence.JoinTable;
import jakarta.persistence.ManyToMany;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.MappedSuperclass;
import jakarta.persistence.OneToMany;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.hibernate.Hibernate;
import org.hibernate.annotations.BatchSize;
import org.hibernate.annotations.Fetch;
import org.hibernate.annotations.FetchMode;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.data.jdbc.autoconfigure.DataJdbcRepositoriesAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** A product has no key, and its collections have the records of tenants a and n, who share the only shard. */
class SharedCollectionsTest {

    @EnableAutoConfiguration(exclude = DataJdbcRepositoriesAutoConfiguration.class)
    static class Shop {}

    @MappedSuperclass
    abstract static class Row {
        @Id
        String id;
    }

    @Entity(name = "Sale")
    static class Sale extends Row {
        @PartitionKey
        String tenant;

        @ManyToOne(fetch = FetchType.LAZY)
        Product product;
    }

    @Entity(name = "Line")
    static class Line extends Row {
        @ManyToOne(fetch = FetchType.LAZY)
        Sale sale;

        @ManyToOne(fetch = FetchType.LAZY)
        Product product;

        @ManyToMany
        Set<Product> extras = new HashSet<>();
    }

    @Entity(name = "Product")
    static class Product extends Row {
        @OneToMany(mappedBy = "product")
        Set<Line> lazy = new HashSet<>();

        @OneToMany(mappedBy = "product", fetch = FetchType.EAGER)
        Set<Line> eager = new HashSet<>();

        @OneToMany(mappedBy = "product")
        @BatchSize(size = 4)
        Set<Line> batch = new HashSet<>();

        @OneToMany(mappedBy = "product")
        @Fetch(FetchMode.SUBSELECT)
        Set<Line> subselect = new HashSet<>();

        @ManyToMany(mappedBy = "extras")
        Set<Line> inverse = new HashSet<>();

        @ManyToMany
        @JoinTable(name = "featured")
        List<Line> owned = new ArrayList<>();

        @OneToMany(mappedBy = "product")
        Set<Sale> keyed = new HashSet<>();
    }

    private static final Map<String, Function<Product, Collection<? extends Row>>> COLLECTIONS = Map.of(
            "lazy", product -> product.lazy,
            "eager", product -> product.eager,
            "batch", product -> product.batch,
            "subselect", product -> product.subselect,
            "inverse", product -> product.inverse,
            "owned", product -> product.owned,
            "keyed", product -> product.keyed);

    private static SqlDatabase database;
    private static ConfigurableApplicationContext context;
    private static Partitions partitions;
    private static EntityManager entities;

    private static TestApp app(List<SqlDatabase> shards) {
        return TestApp.of(Shop.class)
                .sqlShards(shards)
                .with(
                        "spring.jpa.hibernate.ddl-auto=update",
                        "spring.data.mongodb.repositories.type=none",
                        "logging.level.root=off");
    }

    @BeforeAll
    static void start() {
        database = SqlDatabase.h2();
        context = app(List.of(database)).start();
        partitions = context.getBean(Partitions.class);
        entities = context.getBean(EntityManager.class);
        database.direct().execute("""
                insert into product (id) values ('p'), ('q');
                insert into sale (id, tenant, product_id) values
                    ('ap', 'a', 'p'), ('aq', 'a', 'q'), ('np', 'n', 'p'), ('nq', 'n', 'q');
                insert into line (id, sale_id, product_id) select id, id, product_id from sale;
                insert into line_extras (inverse_id, extras_id) select id, product_id from sale;
                insert into featured (owned_id, product_id) select id, product_id from sale""");
    }

    @AfterAll
    static void stop() {
        context.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"lazy", "eager", "batch", "subselect", "inverse", "owned", "keyed"})
    void everyWayOfLoadingGivesTheScopesElements(String name) {
        EntityGraph<Product> graph = entities.createEntityGraph(Product.class);
        graph.addAttributeNodes(name);
        Map<String, Object> hints = Map.of("jakarta.persistence.fetchgraph", graph);
        List<Supplier<List<Product>>> ways = List.of(
                () -> List.of(entities.find(Product.class, "p"), entities.find(Product.class, "q")),
                () -> List.of(entities.find(Product.class, "p", hints), entities.find(Product.class, "q", hints)),
                () -> entities.createQuery("from Product", Product.class).getResultList(),
                () -> entities.createQuery("from Product p join fetch p." + name, Product.class)
                        .getResultList(),
                () -> entities.createQuery("from Product", Product.class)
                        .setHint("jakarta.persistence.fetchgraph", graph)
                        .getResultList());
        for (Supplier<List<Product>> way : ways) {
            Supplier<List<String>> ids = () -> inTransaction(() -> way.get().stream()
                    .flatMap(product -> COLLECTIONS.get(name).apply(product).stream())
                    .map(row -> ((Row) Hibernate.unproxy(row)).id)
                    .toList());
            assertThat(partitions.call("a", ids)).containsExactlyInAnyOrder("ap", "aq");
            assertThat(partitions.call("n", ids)).containsExactlyInAnyOrder("np", "nq");
            assertThat(ids.get()).containsExactlyInAnyOrder("ap", "aq", "np", "nq");
        }
        assertThat(partitions.call(
                        "a",
                        () -> entities.createQuery("select size(p." + name + ") from Product p", Integer.class)
                                .getResultList()))
                .containsExactly(1, 1);
    }

    @Test
    void hibernatesShortcutsThatLoadNothingAreRefusedInAScope() {
        refused(() -> inScopeOfA(() -> Hibernate.size(product().lazy)), "Product.lazy", "size()");
        refused(
                () -> inScopeOfA(() -> Hibernate.contains(product().owned, entities.find(Line.class, "ap"))),
                "Product.owned");
        assertThat(inTransaction(() -> Hibernate.size(product().lazy))).isEqualTo(2);
    }

    @Test
    void whatOneScopeLoadedIsNotShownToAnother() {
        List<Supplier<Object>> reads = List.of(
                SharedCollectionsTest::product,
                () -> entities.createQuery("from Product").getResultList());
        for (Supplier<Object> read : reads) {
            refused(() -> afterLoadingAsA(() -> partitions.call("n", read)), "Product.eager", "clear()");
            refused(() -> afterLoadingAsA(read), "Product.eager", "clear()");
        }
        Product cleared = afterLoadingAsA(() -> {
            entities.clear();
            return partitions.call("n", SharedCollectionsTest::product);
        });
        assertThat(cleared.eager).extracting(line -> line.id).containsExactly("np");
    }

    @Test
    void aWriteThatWouldReplaceANeighboursElementsIsRefused() {
        List<Supplier<Object>> writes = List.of(
                () -> product().owned.remove(0),
                () -> product().owned.add(entities.find(Line.class, "aq")),
                () -> product().owned = new ArrayList<>());
        for (Supplier<Object> write : writes) {
            refused(() -> inScopeOfA(write), "Product.owned", "acrossTenants");
            refused(() -> inTransaction(() -> partitions.call("a", write)), "Product.owned", "acrossTenants");
        }
        assertThat(database.direct().queryForList("select owned_id from featured", String.class))
                .containsExactlyInAnyOrder("ap", "aq", "np", "nq");
    }

    @Test
    void withSeveralShardsTheStartStops() {
        assertThatThrownBy(() ->
                        app(List.of(SqlDatabase.h2(), SqlDatabase.h2())).start().close())
                .hasStackTraceContaining("replace the association with a query");
    }

    private static Product product() {
        return entities.find(Product.class, "p");
    }

    private static <T> T afterLoadingAsA(Supplier<T> work) {
        return inTransaction(() -> {
            partitions.call("a", SharedCollectionsTest::product);
            return work.get();
        });
    }

    private static <T> T inScopeOfA(Supplier<T> work) {
        return partitions.call("a", () -> inTransaction(work));
    }

    private static <T> T inTransaction(Supplier<T> work) {
        return new TransactionTemplate(context.getBean(PlatformTransactionManager.class)).execute(status -> work.get());
    }

    private static void refused(ThrowingCallable call, String... words) {
        assertThatThrownBy(call).isInstanceOf(RoutingException.class).hasMessageContainingAll(words);
    }
}
