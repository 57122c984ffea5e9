package io.ringroute.children.unlinked;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.children.unlinked.Depot.Item;
import io.ringroute.children.unlinked.Depot.ItemId;
import io.ringroute.children.unlinked.Depot.Label;
import io.ringroute.children.unlinked.Depot.Parcel;
import io.ringroute.children.unlinked.Depot.Scan;
import io.ringroute.children.unlinked.Depot.Stamp;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.EntityManager;
import jakarta.persistence.FlushModeType;
import jakarta.persistence.criteria.CriteriaBuilder;
import jakarta.persistence.criteria.CriteriaUpdate;
import jakarta.persistence.criteria.ParameterExpression;
import jakarta.persistence.criteria.Root;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.hibernate.SessionFactory;
import org.hibernate.stat.Statistics;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** A child that loses its parent stays in its scope until the commit, which is refused if the child still has none. */
@ParameterizedClass
@ValueSource(strings = {"h2", "postgres", "mysql"})
class UnlinkedChildrenTest {

    private static final String A = TestApp.keyOn(0, 0);
    private static final String NEIGHBOUR = TestApp.keyOn(0, 1);
    private static final String B = TestApp.keyOn(1, 0);

    /** Has characters that a literal must escape, or that a driver might take for its own. */
    private static final String LABEL = "it's '' ? $1 /*";

    private static final List<String> CHILDREN = List.of("Scan", "Item", "Label", "Stamp");

    private static List<SqlDatabase> shards;
    private static ConfigurableApplicationContext context;
    private static Partitions partitions;
    private static EntityManager entities;
    private static Depot.Parcels parcels;
    private static Depot.Labels labels;

    @Parameter
    String product;

    @BeforeParameterizedClassInvocation
    static void start(String product) {
        shards = List.of(SqlDatabase.of(product), SqlDatabase.of(product));
        context = TestApp.of(Depot.class)
                .sqlShards(shards)
                .with(
                        "spring.jpa.hibernate.ddl-auto=update",
                        "spring.jpa.properties.hibernate.generate_statistics=true",
                        "spring.data.mongodb.repositories.type=none",
                        "logging.level.root=off")
                .start();
        partitions = context.getBean(Partitions.class);
        entities = context.getBean(EntityManager.class);
        parcels = context.getBean(Depot.Parcels.class);
        labels = context.getBean(Depot.Labels.class);
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        context.close();
    }

    /** Each tenant has a parcel whose id is the tenant's name, with one child of each entity. */
    @BeforeEach
    void fill() {
        shards.forEach(shard -> Stream.of(
                        "scan", "parcel_items", "item", "parcel_seals", "seal", "parcel", "box", "label", "stamp")
                .forEach(table -> shard.direct().update("delete from " + table)));
        List<String> tenants = List.of(A, NEIGHBOUR, B);
        for (String tenant : tenants) {
            Parcel parcel = new Parcel();
            parcel.id = tenant;
            parcel.tenant = tenant;
            parcel.label = new Label();
            parcel.label.id = LABEL + tenant;
            parcel.label.stamp = new Stamp();
            Item item = new Item();
            item.id = new ItemId(tenant, 7);
            parcel.items.add(item);
            Scan scan = new Scan();
            scan.id = (long) tenants.indexOf(tenant);
            scan.parcel = parcel;
            write(() -> List.of(parcel, scan).forEach(entities::persist));
        }
    }

    @Test
    void parentsMayBeDeletedInBulkAndThenTheirChildrenById() {
        inScope(() -> {
            parcels.deleteAllByIdInBatch(List.of(A, NEIGHBOUR));
            assertThat(counts()).containsOnly(1L);
            Stamp stamp = labels.findById(LABEL + A).orElseThrow().stamp;
            labels.deleteById(LABEL + A);
            labels.deleteById(LABEL + NEIGHBOUR);
            entities.flush();
            entities.clear();
            entities.remove(entities.getReference(Stamp.class, stamp.id));
            entities.remove(entities.find(Item.class, new ItemId(A, 7)));
            context.getBean(Depot.Scans.class).deleteAllByIdInBatch(List.of(0L, 1L));
        });
        assertStored(2);
    }

    @Test
    void orTheirChildrenInBulkToo() {
        inScope(() -> {
            assertThat(execute("delete from Parcel")).isOne();
            CHILDREN.forEach(child ->
                    assertThat(execute("delete from " + child)).as(child).isOne());
        });
        assertStored(2);
    }

    @Test
    void aChildThatABulkDeleteLeavesIsRefusedAtTheCommit() {
        for (String left : CHILDREN) {
            Runnable work = () -> {
                execute("delete from Parcel p where p.tenant = '" + A + "'");
                partitions.run(
                        A,
                        () -> CHILDREN.stream()
                                .filter(child ->
                                        !child.equals(left) && !(left.equals("Label") && child.equals("Stamp")))
                                .forEach(child -> execute("delete from " + child)));
            };
            parentless(left, () -> inScope(work));
            parentless(left, () -> write(work));
        }
        assertThatThrownBy(parcels::deleteAllInBatch).hasStackTraceContaining("no parent");
        assertThatThrownBy(() -> parcels.deleteAllByIdInBatch(List.of(A, B))).hasStackTraceContaining("no parent");
        assertStored(3);
    }

    @Test
    void andSoIsOneThatABulkUpdateLeaves() {
        parentless(
                "Label",
                () -> inScope(() -> entities.createQuery(
                                "update Parcel p set p.label = null, p.weight = :weight where p.id in :ids")
                        .setParameter("weight", 5)
                        .setParameter("ids", List.of(A, B))
                        .executeUpdate()));
        parentless("Scan", () -> inScope(() -> execute("update Scan set parcel = null")));
        parentless("Stamp", () -> inScope(() -> execute("update Label set stamp = null")));
        parentless(
                "Label",
                () -> inScope(() -> {
                    CriteriaBuilder builder = entities.getCriteriaBuilder();
                    CriteriaUpdate<Parcel> update = builder.createCriteriaUpdate(Parcel.class);
                    Root<Parcel> parcel = update.from(Parcel.class);
                    ParameterExpression<String> id = builder.parameter(String.class);
                    update.set(parcel.<Label>get("label"), builder.nullLiteral(Label.class))
                            .set("weight", 5)
                            .where(builder.equal(parcel.get("id"), id), builder.equal(parcel.get("weight"), 0));
                    entities.createQuery(update).setParameter(id, A).executeUpdate();
                }));
        assertThatThrownBy(() -> write(() -> execute("delete from Parcel where id = '" + B + "'")))
                .hasStackTraceContaining("no parent");
        assertStored(3);
    }

    @Test
    void aBulkStatementThatLeavesNoChildIsNotRefused() {
        inScope(() -> {
            assertThat(execute("delete from Parcel where weight > 0")).isZero();
            assertThat(execute("update Parcel set label = null")).isOne();
            entities.find(Parcel.class, A).label = entities.find(Label.class, LABEL + A);
        });
        assertThat(partitions.call(A, UnlinkedChildrenTest::counts)).containsOnly(1L);
    }

    @Test
    void oneThatCanLeaveNoneCostsNoQuery() {
        Statistics statistics =
                entities.getEntityManagerFactory().unwrap(SessionFactory.class).getStatistics();
        statistics.clear();
        inScope(() -> {
            execute("update Parcel set weight = 1");
            execute("delete from Scan");
        });
        assertThat(statistics.getPrepareStatementCount()).isEqualTo(2);
    }

    @Test
    void anUnlinkedChildIsSeenInItsOwnScopeAlone() {
        write(() -> {
            partitions.run(A, () -> {
                Parcel parcel = entities.find(Parcel.class, A);
                parcel.label = null;
                parcel.items.clear();
                entities.find(Scan.class, 0L).parcel = null;
                entities.flush();
                entities.clear();
                assertThat(counts()).containsOnly(1L);
                try (Stream<String> ids = entities.createQuery("select id from Label", String.class)
                        .getResultStream()) {
                    assertThat(ids).containsExactly(LABEL + A);
                }
                assertThat(labels.existsById(LABEL + A)).isTrue();
                assertThat(entities.getReference(Label.class, LABEL + A)).isNotNull();
            });
            partitions.run(NEIGHBOUR, () -> {
                assertThat(counts()).containsOnly(1L);
                assertThat(entities.find(Label.class, LABEL + A)).isNull();
            });
            partitions.run(
                    A,
                    () -> CHILDREN.forEach(child -> assertThat(execute("delete from " + child))
                            .as(child)
                            .isOne()));
        });
        assertStored(2);
    }

    @Test
    void aNewChildIsSeenOnceItIsInserted() {
        inScope(() -> {
            Label label = new Label();
            label.id = LABEL + NEIGHBOUR;
            entities.persist(label);
            assertThat(entities.createQuery("select id from Label", String.class)
                            .setFlushMode(FlushModeType.COMMIT)
                            .getResultList())
                    .containsExactly(LABEL + A);
            entities.clear();
            label.id = "new";
            entities.persist(label);
            assertThat(labels.count()).isEqualTo(2);
            labels.deleteById("new");
        });
        assertStored(3);
    }

    @Test
    void aQueryIsRefusedIfTheIdsCannotSafelyBeWrittenIntoIt() {
        Map<String, Stream<String>> refused = Map.of(
                "SQL literal",
                Stream.of("a\\' or 1 = 1 --"),
                "over 10000",
                IntStream.rangeClosed(0, 10_000).mapToObj(i -> "new" + i));
        refused.forEach((reason, ids) -> assertThatThrownBy(() -> inScope(() -> {
                    ids.forEach(id -> {
                        Label label = new Label();
                        label.id = id;
                        entities.persist(label);
                    });
                    labels.count();
                }))
                .hasStackTraceContaining(reason));
        assertStored(3);
    }

    @Test
    void aChildIsTracedThroughAnEmbeddable() {
        for (String tenant : List.of(A, NEIGHBOUR)) {
            write(() -> {
                Depot.Packing packing = new Depot.Packing();
                packing.box = new Depot.Box();
                packing.seals.add(new Depot.Seal());
                entities.find(Parcel.class, tenant).packing = packing;
            });
        }
        parentless("Box", () -> inScope(() -> execute("update Parcel p set p.packing.box = null")));
        parentless("Box", () -> inScope(() -> entities.find(Parcel.class, A).packing.box = null));
        parentless(
                "Seal",
                () -> inScope(() -> entities.find(Parcel.class, A).packing.seals.clear()));
        inScope(() -> {
            for (String child : List.of("Box", "Seal")) {
                assertThat(entities.createQuery("from " + child, Object.class).getResultList())
                        .as(child)
                        .hasSize(1);
            }
            execute("delete from Scan");
            execute("update Label set stamp = null");
            execute("delete from Stamp");
        });
        partitions.run(A, () -> parcels.delete(parcels.findById(A).orElseThrow()));
        assertStored(2);
        assertThat(shards.get(0).direct().queryForList("select id from box union all select id from seal"))
                .hasSize(2);
    }

    private static int execute(String statement) {
        return entities.createQuery(statement).executeUpdate();
    }

    private static List<Long> counts() {
        return CHILDREN.stream()
                .map(child -> entities.createQuery("select count(*) from " + child, Long.class)
                        .getSingleResult())
                .toList();
    }

    private static void assertStored(int rows) {
        for (String table : List.of("scan", "item", "label", "stamp")) {
            assertThat(shards.stream()
                            .mapToInt(shard ->
                                    shard.direct().queryForObject("select count(*) from " + table, Integer.class))
                            .sum())
                    .as(table)
                    .isEqualTo(rows);
        }
    }

    private static void inScope(Runnable work) {
        write(() -> partitions.run(A, work));
    }

    private static void write(Runnable work) {
        new TransactionTemplate(context.getBean(PlatformTransactionManager.class))
                .executeWithoutResult(status -> work.run());
    }

    private static void parentless(String child, ThrowingCallable call) {
        assertThatThrownBy(call)
                .isInstanceOf(RoutingException.class)
                .hasMessageContaining("a " + child + " with no parent");
    }
}
