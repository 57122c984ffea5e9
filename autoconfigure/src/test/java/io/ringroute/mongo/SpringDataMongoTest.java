package io.ringroute.mongo;

import static io.ringroute.mongo.Cluster.A;
import static io.ringroute.mongo.Cluster.B;
import static io.ringroute.mongo.Cluster.C;
import static io.ringroute.mongo.Cluster.NEIGHBOUR;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.springframework.data.mongodb.core.query.Criteria.where;
import static org.springframework.data.mongodb.core.query.Query.query;

import com.mongodb.ClientBulkWriteException;
import com.mongodb.ReadConcern;
import com.mongodb.WriteConcern;
import com.mongodb.client.MongoClient;
import io.ringroute.CrossShardException;
import io.ringroute.PartialWriteException;
import io.ringroute.PartitionKey;
import io.ringroute.PartitionResolver;
import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import io.ringroute.mongo.Shop.Order;
import io.ringroute.testing.Mongod;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.time.Duration;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.UUID;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.bson.Document;
import org.bson.types.Binary;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.dao.IncorrectResultSizeDataAccessException;
import org.springframework.dao.OptimisticLockingFailureException;
import org.springframework.data.domain.Example;
import org.springframework.data.domain.Limit;
import org.springframework.data.domain.PageRequest;
import org.springframework.data.domain.ScrollPosition;
import org.springframework.data.domain.Sort;
import org.springframework.data.mongodb.MongoTransactionManager;
import org.springframework.data.mongodb.ReactiveMongoTransactionManager;
import org.springframework.data.mongodb.core.BulkOperations;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.ReactiveMongoTemplate;
import org.springframework.data.mongodb.core.SimpleMongoClientDatabaseFactory;
import org.springframework.data.mongodb.core.bulk.Bulk;
import org.springframework.data.mongodb.core.bulk.BulkWriteOptions;
import org.springframework.data.mongodb.core.bulk.BulkWriteResult;
import org.springframework.data.mongodb.core.query.Query;
import org.springframework.data.mongodb.core.query.Update;
import org.springframework.data.mongodb.gridfs.GridFsTemplate;
import org.springframework.data.mongodb.gridfs.ReactiveGridFsTemplate;
import org.springframework.data.mongodb.repository.ReactiveMongoRepository;
import org.springframework.data.mongodb.repository.support.MongoRepositoryFactory;
import org.springframework.data.mongodb.repository.support.ReactiveMongoRepositoryFactory;
import org.springframework.data.support.WindowIterator;
import org.springframework.transaction.reactive.TransactionalOperator;
import org.springframework.transaction.support.TransactionTemplate;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;
import reactor.test.StepVerifier;

/** Ordinary template and repository code, on three real shards. */
@ExtendWith(OutputCaptureExtension.class)
class SpringDataMongoTest {

    private static Cluster cluster;
    private static MongoTemplate template;
    private static ReactiveMongoTemplate reactive;
    private static Shop.Orders orders;
    private static TransactionTemplate transaction;

    @BeforeAll
    static void start() {
        cluster = new Cluster(
                "spring.data.mongodb.auto-index-creation=true",
                "ringroute.scatter=warn",
                "ringroute.splits[0].key=example.org",
                "ringroute.splits[0].shards=2",
                "ringroute.mongodb.collections[0].name=archive_*",
                "ringroute.mongodb.collections[0].key=/tenant");
        template = cluster.template;
        reactive = cluster.app.getBean(ReactiveMongoTemplate.class);
        orders = cluster.app.getBean(Shop.Orders.class);
        transaction = new TransactionTemplate(new MongoTransactionManager(template.getMongoDatabaseFactory()));
    }

    @AfterAll
    static void stop() {
        if (cluster != null) {
            cluster.close();
        }
    }

    @BeforeEach
    void empty() {
        cluster.empty();
    }

    @Test
    void repositoryMethodsGiveTheAnswersOfOneDatabase() {
        Shop.Orders plain = new MongoRepositoryFactory(new MongoTemplate(
                        new SimpleMongoClientDatabaseFactory(Mongod.shared(0).client(), cluster.plain.getName())))
                .getRepository(Shop.Orders.class);
        List<Order> all = IntStream.range(0, 40)
                .mapToObj(i -> new Order("o" + i, List.of(A, B, C, NEIGHBOUR).get(i % 4), i * 7 % 13, "n" + i % 30))
                .toList();
        assertThat(orders.saveAll(all)).isEqualTo(plain.saveAll(all));
        Sort sort = Sort.by(Sort.Order.desc("amount"), Sort.Order.asc("id"));
        List<Function<Shop.Orders, Object>> calls = List.of(
                each -> each.findAll(sort),
                each -> each.count(),
                each -> each.findById("o7"),
                each -> each.findById("none"),
                each -> each.existsById("o6"),
                each -> Set.copyOf(each.findAllById(List.of("o1", "o2", "x"))),
                each -> Set.copyOf(each.findByTenantNot(A)),
                each -> Set.copyOf(each.findByTenantIgnoreCase(B.toUpperCase(Locale.ROOT))),
                each -> Set.copyOf(each.findByTenantOrName(A, "n1")),
                each -> each.findByName("n20"),
                each -> each.findByAmountGreaterThan(2, PageRequest.of(2, 6, sort)),
                each -> each.findSliceBy(PageRequest.of(3, 10, sort)),
                each -> each.streamAllBy(sort).toList(),
                each -> each.meanAmount(),
                each -> each.findAll(Example.of(Order.of(null, 7, null)), sort),
                each -> scroll(each, sort),
                each -> each.deleteByAmountLessThan(3),
                each -> each.findAll(sort));
        calls.forEach(call -> assertThat(call.apply(orders))
                .as("call %d", calls.indexOf(call))
                .isEqualTo(call.apply(plain)));
        orders.saveAll(List.of(Order.of(A, 1, "twin"), Order.of(B, 1, "twin")));
        assertThatThrownBy(() -> orders.findByName("twin")).isInstanceOf(IncorrectResultSizeDataAccessException.class);
    }

    private static List<Order> scroll(Shop.Orders repository, Sort sort) {
        List<Order> seen = new ArrayList<>();
        WindowIterator.of(position -> repository.findBy(position, sort, Limit.of(7)))
                .startingAt(ScrollPosition.keyset())
                .forEachRemaining(seen::add);
        return seen;
    }

    @Test
    void keyedCodeTouchesOneShard() {
        assertThat(cluster.touchedBy(() -> {
                    List<Order> saved = orders.saveAll(List.of(
                            Order.of(B, 5, "x"), Order.of(B, 6, "y"), Order.of(B, 7, "z"), Order.of(B, 8, "w")));
                    orders.save(saved.get(0));
                    assertThat(orders.findByTenant(B)).isEqualTo(saved);
                    assertThat(orders.findByTenantIn(List.of(B))).hasSize(4);
                    assertThat(orders.large(B, 6)).hasSize(3);
                    assertThat(orders.totalOf(B)).isEqualTo(26);
                    assertThat(orders.count(Example.of(Order.of(B, null, null))))
                            .isEqualTo(4);
                    assertThat(template.query(Order.class)
                                    .matching(where("tenant").is(B))
                                    .exists())
                            .isTrue();
                    template.bulkOps(BulkOperations.BulkMode.ORDERED, Order.class)
                            .updateMulti(query(where("tenant").is(B)), new Update().inc("amount", 1))
                            .execute();
                    orders.delete(saved.get(0));
                    template.remove(saved.get(1));
                    orders.deleteAll(saved.subList(2, 4));
                }))
                .containsExactly(1);
        assertThat(cluster.counts("orders")).containsOnly(0L);
    }

    @Test
    void averagesAndDistinctValuesAreOverAllShards() {
        orders.saveAll(List.of(
                Order.of(A, 10, "x"),
                Order.of(B, 20, "x"),
                Order.of(B, 30, "x"),
                Order.of(B, 40, "x"),
                Order.of(B, null, "x")));
        assertThat(orders.meanAmount()).isEqualTo(25);
        assertThat(template.findDistinct("name", Order.class, String.class)).containsExactly("x");
        assertThat(template.estimatedCount(Order.class)).isEqualTo(5);
    }

    @Test
    void findsKeysOfEveryShape() {
        PartitionResolver ring = cluster.app.getBean(PartitionResolver.class);
        Order order = orders.save(Order.of(C, 1, "x"));
        Shop.Invoice invoice = template.save(new Shop.Invoice(null, new Shop.Customer(-1, "x"), order));
        assertKeyed(
                ring.resolveForCreate("-1"),
                invoice,
                query(where("customer.number").is(-1)),
                false);
        Shop.Sale sale = template.save(new Shop.Sale(null, Shop.Region.EU, LocalDate.of(2026, 3, 4)));
        assertKeyed(
                ring.resolveForCreate(List.of("EU", "2026-03-04")),
                sale,
                query(where("region").is(Shop.Region.EU).and("day").is(sale.day())),
                true);
        Shop.Device device = template.save(new Shop.Device(null, UUID.randomUUID(), null));
        assertKeyed(
                ring.resolveForCreate(device.owner()),
                device,
                query(where("owner").is(device.owner())),
                true);
        assertThat(cluster.partitions.call(device.owner().toString(), () -> template.findAll(Shop.Device.class)))
                .containsExactly(device);
        assertThatThrownBy(() ->
                        template.find(query(where("owner").is(device.owner().toString())), Shop.Device.class))
                .isInstanceOf(RoutingException.class)
                .hasMessageContaining("UUID");
        assertThatThrownBy(() -> template.find(query(where("owner").is(new Binary(new byte[16]))), Shop.Device.class))
                .isInstanceOf(RoutingException.class)
                .hasMessageContaining("UUID");
        List<Shop.Event> events = List.copyOf(template.insertAll(
                IntStream.range(0, 4).mapToObj(i -> new Shop.Event(null, i)).toList()));
        assertThat(events).extracting(Shop.Event::number).containsExactly(0, 1, 2, 3);
        events.forEach(event -> assertKeyed(
                ring.resolveForCreate(event.id()), event, query(where("id").is(event.id())), true));
        assertThat(cluster.partitions.call(A, () -> template.findAll(Shop.Sale.class)))
                .containsExactly(sale);
        assertThatThrownBy(() -> cluster.partitions.call("007", () -> template.findAll(Shop.Invoice.class)))
                .isInstanceOf(ScopeViolationException.class);
    }

    private static void assertKeyed(String shard, Object entity, Query byKey, boolean alone) {
        int index = Integer.parseInt(shard.substring(1));
        assertThat(cluster.on(index, template.getCollectionName(entity.getClass()))
                        .countDocuments())
                .isPositive();
        List<Integer> touched = cluster.touchedBy(() ->
                assertThat((Object) template.findOne(byKey, entity.getClass())).isEqualTo(entity));
        assertThat(alone ? touched : cluster.touchedBy(() -> template.count(byKey, entity.getClass())))
                .containsExactly(index);
    }

    @Test
    void aSplitKeySpreadsOnePartition() {
        template.insertAll(IntStream.range(0, 40)
                .mapToObj(i -> new Shop.Visit(null, "example.org", "/" + i))
                .toList());
        assertThat(cluster.counts("pages").stream().filter(count -> count > 0)).hasSize(2);
        assertThat(cluster.touchedBy(() -> assertThat(
                                template.count(query(where("domain").is("example.org")), Shop.Visit.class))
                        .isEqualTo(40)))
                .hasSize(2);
        assertThat(cluster.touchedBy(() -> assertThat(template.find(
                                query(where("domain")
                                        .is("example.org")
                                        .and("url")
                                        .is("/7")),
                                Shop.Visit.class))
                        .hasSize(1)))
                .hasSize(1);
        assertThat(cluster.partitions.call("example.org", () -> template.findAll(Shop.Visit.class)))
                .hasSize(40);
        assertThatThrownBy(() -> template.updateMulti(
                        query(where("domain").is("example.org")), Update.update("url", "/1"), Shop.Visit.class))
                .hasMessageContaining("cannot change");
    }

    @Test
    void aChangedKeyLeavesTheOriginalIntactAndAlone() {
        Order loaded = orders.findById(orders.save(Order.of(A, 1, "x")).id()).orElseThrow();
        assertThatThrownBy(() -> orders.save(loaded.withTenant(B)))
                .isInstanceOf(RoutingException.class)
                .hasMessageContaining("cannot change");
        assertThatThrownBy(() -> cluster.partitions.run(B, () -> orders.save(loaded.withTenant(B))))
                .isInstanceOf(ScopeViolationException.class);
        assertThat(orders.findAll()).containsExactly(loaded);
        Shop.Note note = template.save(new Shop.Note(null, A, "v0", null));
        template.save(note);
        assertThatThrownBy(() -> template.save(note)).isInstanceOf(OptimisticLockingFailureException.class);
        assertThatThrownBy(() -> template.save(new Shop.Note(note.id(), B, "x", 1L)))
                .hasMessageContaining("cannot change");
    }

    @Test
    void aCollectionNamedAtRunTimeIsRoutedOrRefused() {
        template.save(Order.of(C, 1, "x"), "archive_2025");
        assertThat(cluster.counts("archive_2025")).containsExactly(0L, 0L, 1L);
        assertThatThrownBy(() -> template.save(Order.of(C, 1, "x"), "elsewhere"))
                .isInstanceOf(RoutingException.class)
                .hasMessageContaining("ringroute.mongodb.collections");
        assertThatThrownBy(() -> reactive.save(Order.of(C, 1, "x"), "elsewhere").block())
                .isInstanceOf(RoutingException.class);
    }

    @org.springframework.data.mongodb.core.mapping.Document("#{'led' + 'gers'}")
    record Ledger(String id, @PartitionKey String tenant) {}

    @Test
    void anUnlistedCollectionThatAnExpressionNamesIsNotOpenToEveryTenant() {
        cluster.on(0, "ledgers").insertOne(new org.bson.Document("tenant", NEIGHBOUR));
        for (Runnable call : List.<Runnable>of(
                () -> template.count(new Query(), Ledger.class),
                () -> template.updateMulti(new Query(), Update.update("paid", true), Ledger.class),
                () -> template.bulkOps(BulkOperations.BulkMode.ORDERED, Ledger.class)
                        .remove(new Query())
                        .execute(),
                () -> reactive.remove(new Query(), Ledger.class).block(),
                () -> template.dropCollection(Ledger.class))) {
            assertThatThrownBy(() -> cluster.partitions.run(A, call))
                    .isInstanceOf(RoutingException.class)
                    .hasMessageContaining("ringroute.mongodb.collections");
        }
        assertThat(cluster.counts("ledgers")).containsExactly(1L, 0L, 0L);
    }

    @Test
    void aChangeOfKeyIsRefusedInTheTransactionThatMadeTheDocument() {
        Update move = Update.update("tenant", NEIGHBOUR);
        for (Runnable change : List.<Runnable>of(
                () -> template.updateFirst(query(where("id").is("draft")), move, Order.class),
                () -> template.updateMulti(query(where("name").is("x")), move, Order.class),
                () -> template.bulkOps(BulkOperations.BulkMode.ORDERED, Order.class)
                        .updateMulti(query(where("name").is("x")), move)
                        .execute())) {
            assertThatThrownBy(() -> transaction.executeWithoutResult(status -> {
                        orders.insert(new Order("draft", A, 1, "x"));
                        change.run();
                    }))
                    .hasMessageContaining("cannot change");
        }
        StepVerifier.create(TransactionalOperator.create(
                                new ReactiveMongoTransactionManager(reactive.getMongoDatabaseFactory()))
                        .transactional(reactive.insert(Order.of(A, 1, "x"))
                                .then(reactive.updateMulti(query(where("name").is("x")), move, Order.class))))
                .verifyErrorSatisfies(failure -> assertThat(failure).hasMessageContaining("cannot change"));
        assertThat(cluster.counts("orders")).containsOnly(0L);
    }

    @Test
    void aTransactionMayDeleteARecordAndSaveItUnderANewKey() {
        Order old = orders.save(Order.of(A, 1, "x"));
        transaction.executeWithoutResult(status -> {
            orders.delete(old);
            orders.save(old.withTenant(NEIGHBOUR));
        });
        assertThat(orders.findAll()).containsExactly(old.withTenant(NEIGHBOUR));
    }

    @Test
    void anUnacknowledgedWriteDoesNotMissInSilence() {
        Order order = new Order("unseen", A, 1, "x");
        cluster.on(0, "orders").insertOne(new Document("_id", order.id()).append("tenant", A));
        template.setWriteConcern(WriteConcern.UNACKNOWLEDGED);
        try {
            assertThatThrownBy(() -> template.updateFirst(
                            query(where("id").is(order.id())), Update.update("tenant", B), Order.class))
                    .hasMessageContaining("cannot change");
            orders.delete(order.withTenant(B));
        } finally {
            template.setWriteConcern(null);
        }
        await().untilAsserted(() -> assertThat(cluster.counts("orders")).containsOnly(0L));
    }

    @Test
    void filesAndEntitiesWithoutAKeyLiveAtHome() throws IOException {
        GridFsTemplate files = cluster.app.getBean(GridFsTemplate.class);
        cluster.partitions.run(C, () -> {
            template.save(new Shop.Country("fr", "France"));
            files.store(new ByteArrayInputStream(new byte[] {1, 2}), "logo");
        });
        assertThat(files.getResource("logo").getContentAsByteArray()).containsExactly(1, 2);
        assertThat(cluster.app
                        .getBean(ReactiveGridFsTemplate.class)
                        .getResource("logo")
                        .flatMap(file -> file.getInputStream())
                        .block()
                        .readAllBytes())
                .containsExactly(1, 2);
        assertThat(List.of(cluster.counts("countries"), cluster.counts("fs.files")))
                .containsOnly(List.of(1L, 0L, 0L));
    }

    @Test
    void declaredIndexesAreOnEveryShardAndWarningsAreGiven(CapturedOutput output) {
        IntStream.range(0, 3)
                .forEach(shard -> assertThat(cluster.on(shard, "orders").listIndexes())
                        .extracting(index -> index.get("name"))
                        .contains("amount"));
        template.find(query(where("colour").is("secret")), Order.class);
        assertThat(output)
                .contains("The unique index on [serial] of 'devices' holds only within a shard")
                .contains("'find on Order' by [colour] gives no partition key")
                .doesNotContain("secret");
    }

    @Test
    void aTransactionBindsToItsFirstShard() {
        Order onB = orders.save(Order.of(B, 1, "x"));
        transaction.executeWithoutResult(status -> {
            assertThat(orders.findById("absent")).isEmpty();
            Order found = orders.findById(onB.id()).orElseThrow();
            orders.save(new Order(found.id(), B, 2, "edited"));
            Order added = orders.save(Order.of(B, 3, "new"));
            assertThat(orders.findById(added.id())).contains(added);
            assertThat(orders.count()).isEqualTo(2);
            assertThat(cluster.on(1, "orders").countDocuments()).isEqualTo(1);
        });
        assertThat(orders.findByTenant(B)).extracting(Order::amount).containsExactly(2, 3);
        for (Runnable second : List.<Runnable>of(
                () -> orders.findByTenant(B),
                () -> orders.findById(onB.id()),
                orders::findAll,
                orders::deleteAll,
                () -> assertThatThrownBy(() -> orders.save(onB)).isInstanceOf(CrossShardException.class))) {
            assertThatThrownBy(() -> transaction.executeWithoutResult(status -> {
                        orders.save(Order.of(A, 1, "lost"));
                        second.run();
                    }))
                    .satisfies(failure -> assertThat(
                                    org.springframework.core.NestedExceptionUtils.getMostSpecificCause(failure))
                            .isInstanceOf(CrossShardException.class)
                            .hasMessageContainingAll("s0", "s1", "where it used Order"));
        }
        assertThat(cluster.counts("orders")).containsExactly(0L, 2L, 0L);
    }

    @ParameterizedTest(name = "reactive: {0}")
    @ValueSource(booleans = {false, true})
    void aBulkWriteOverSeveralCollectionsIsRouted(boolean reactively) {
        BiFunction<Bulk, BulkWriteOptions, BulkWriteResult> write = reactively
                ? (bulk, options) -> reactive.bulkWrite(bulk, options).block()
                : template::bulkWrite;
        BulkWriteResult result = write.apply(
                Bulk.create(bulk -> bulk.inCollection(
                                Order.class,
                                each -> each.insertAll(List.of(
                                        new Order("a", A, 1, "x"),
                                        new Order("b", B, 2, "x"),
                                        new Order("c", C, 3, "x"))))
                        .inCollection(
                                Shop.Note.class,
                                each -> each.upsert(where("tenant").is(C), Update.update("text", "new")))
                        .inCollection(
                                Order.class,
                                each -> each.updateMulti(where("name").is("x"), new Update().inc("amount", 10))
                                        .replaceOne(where("id").is("b"), new Order("b", B, 5, "y"))
                                        .remove(where("tenant").is(A)))),
                BulkWriteOptions.ordered());
        assertThat(List.of(result.insertCount(), result.upsertCount(), result.modifiedCount(), result.deleteCount()))
                .containsExactly(3L, 1L, 4L, 1L);
        assertThat(orders.findAll(Sort.by("id"))).extracting(Order::amount).containsExactly(5, 13);
        assertThat(List.of(cluster.counts("orders"), cluster.counts("notes")))
                .containsExactly(List.of(0L, 1L, 1L), List.of(0L, 0L, 1L));

        Function<Order, Bulk> between = order -> Bulk.create(bulk -> bulk.inCollection(
                        Shop.Country.class, each -> each.insert(new Shop.Country(null, "before")))
                .inCollection(Order.class, each -> each.insert(order))
                .inCollection(Shop.Country.class, each -> each.insert(new Shop.Country(null, "after"))));
        for (BulkWriteOptions options : List.of(BulkWriteOptions.ordered(), BulkWriteOptions.unordered())) {
            assertThatThrownBy(() -> write.apply(between.apply(new Order("b", B, 1, "twin")), options))
                    .cause()
                    .isInstanceOfSatisfying(
                            ClientBulkWriteException.class,
                            failure -> assertThat(failure.getWriteErrors()).containsOnlyKeys(1));
        }
        assertThat(template.findAll(Shop.Country.class))
                .extracting(Shop.Country::name)
                .containsExactly("before", "before", "after");
        assertThatThrownBy(() -> write.apply(between.apply(Order.of(null, 1, "no key")), BulkWriteOptions.ordered()))
                .isInstanceOfSatisfying(
                        PartialWriteException.class,
                        failure -> assertThat(failure.getNotWritten()).containsExactly(1, 2));
    }

    @Test
    void aBulkWriteOverSeveralCollectionsKeepsToItsScopeAndTransaction() {
        orders.saveAll(List.of(Order.of(A, 1, "x"), Order.of(NEIGHBOUR, 2, "x")));
        Function<String, Bulk> replaceOrders = tenant -> Bulk.create(bulk -> bulk.inCollection(
                        Order.class, each -> each.remove(where("name").is("x")))
                .inCollection(Shop.Note.class, each -> each.insert(new Shop.Note(null, tenant, "x", 0L))));
        assertThatThrownBy(() -> transaction.executeWithoutResult(
                        status -> template.bulkWrite(replaceOrders.apply(B), BulkWriteOptions.ordered())))
                .isInstanceOf(CrossShardException.class);
        assertThat(orders.count()).isEqualTo(2);
        cluster.partitions.run(A, () -> template.bulkWrite(replaceOrders.apply(A), BulkWriteOptions.ordered()));
        assertThat(orders.findAll()).extracting(Order::tenant).containsExactly(NEIGHBOUR);
    }

    @Test
    void aBulkWriteInATransactionCannotChangeTheKeyOfADocumentThatItInserts() {
        assertThatThrownBy(() -> transaction.executeWithoutResult(
                        status -> template.bulkOps(BulkOperations.BulkMode.ORDERED, Order.class)
                                .insert(Order.of(A, 1, "x"))
                                .updateMulti(query(where("name").is("x")), new Update().set("tenant", NEIGHBOUR))
                                .execute()))
                .isInstanceOf(RoutingException.class)
                .hasMessageContaining("Put the key in its filter");
        assertThat(orders.count()).isZero();
    }

    @Test
    void anInjectedClientIsRoutedToo() {
        MongoClient client = cluster.app.getBean(MongoClient.class);
        MongoTemplate own = new MongoTemplate(client, template.getDb().getName());
        own.save(Order.of(C, 1, "x"));
        new TransactionTemplate(new MongoTransactionManager(own.getMongoDatabaseFactory()))
                .executeWithoutResult(status -> {
                    own.save(Order.of(B, 2, "lost"));
                    status.setRollbackOnly();
                });
        assertThat(cluster.counts("orders")).containsExactly(0L, 0L, 1L);
        assertThat(client.withReadConcern(ReadConcern.MAJORITY)
                        .getDatabase("other")
                        .getReadConcern())
                .isEqualTo(ReadConcern.MAJORITY);
        assertThatThrownBy(client::watch).isInstanceOf(RoutingException.class).hasMessageContaining("onShard");
    }

    @Test
    void connectionsGrowWithShardsAndNotWithTenants() {
        var commands = cluster.app
                .getBean(Shop.Wire.class)
                .during(() -> IntStream.range(0, 500).forEach(tenant -> orders.save(Order.of("t" + tenant, 1, "x"))));
        assertThat(commands).hasSize(500);
        // A background check may hold a shard's first connection at the moment.
        assertThat(commands.stream()
                        .map(command -> command.getConnectionDescription().getConnectionId())
                        .distinct())
                .hasSizeBetween(3, 9);
    }

    interface ReactiveOrders extends ReactiveMongoRepository<Order, String> {
        Flux<Order> findByTenant(String tenant);
    }

    private static ReactiveOrders reactiveOrders() {
        return new ReactiveMongoRepositoryFactory(reactive).getRepository(ReactiveOrders.class);
    }

    @Test
    void reactiveTransactionsBindToo() {
        ReactiveOrders repository = reactiveOrders();
        TransactionalOperator operator =
                TransactionalOperator.create(new ReactiveMongoTransactionManager(reactive.getMongoDatabaseFactory()));
        Order onB = repository.save(Order.of(B, 1, "x")).block();
        operator.transactional(repository
                        .findById(onB.id())
                        .flatMap(found -> repository.save(new Order(found.id(), B, 2, "edited"))))
                .block();
        StepVerifier.create(operator.transactional(
                        repository.save(Order.of(A, 1, "lost")).then(repository.save(onB))))
                .verifyError(CrossShardException.class);
        assertThat(orders.findAll()).extracting(Order::name).containsExactly("edited");
    }

    @Test
    void aReactiveScatterReadsOnlyAsFarAsItIsAsked() {
        orders.saveAll(IntStream.range(0, 600)
                .mapToObj(i -> Order.of(List.of(A, B, C).get(i % 3), i, "x"))
                .toList());
        var commands = cluster.app
                .getBean(Shop.Wire.class)
                .during(() -> StepVerifier.create(
                                reactive.find(
                                                new Query()
                                                        .with(Sort.by("amount"))
                                                        .cursorBatchSize(20),
                                                Order.class)
                                        .map(Order::amount),
                                3)
                        .expectNext(0, 1, 2)
                        .expectNoEvent(Duration.ofMillis(300))
                        .thenCancel()
                        .verify());
        // All of it would take 27 more batches. Spring Data's own operators ask for up to 256 documents ahead.
        assertThat(commands.stream().filter(command -> command.getCommandName().equals("getMore")))
                .hasSizeLessThan(15);
    }

    @Test
    void interleavedReactiveTenantsEachSeeTheirOwn() {
        orders.saveAll(List.of(Order.of(A, 1, "x"), Order.of(NEIGHBOUR, 2, "x")));
        String contextKey = cluster.app.getBean(Scopes.class).contextKey();
        ReactiveOrders repository = reactiveOrders();
        List<Boolean> own = Flux.range(0, 100)
                .map(i -> i % 2 == 0 ? A : NEIGHBOUR)
                .flatMap(tenant -> Mono.delay(Duration.ofMillis(1))
                        .publishOn(Schedulers.boundedElastic())
                        .thenMany(repository.findAll())
                        .map(order -> order.tenant().equals(tenant))
                        .contextWrite(context -> context.put(contextKey, Scope.of(Key.of(tenant)))))
                .collectList()
                .block();
        assertThat(own).hasSize(100).containsOnly(true);
    }
}
