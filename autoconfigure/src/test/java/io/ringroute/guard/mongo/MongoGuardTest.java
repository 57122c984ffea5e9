package io.ringroute.guard.mongo;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.mongodb.ClientSessionOptions;
import com.mongodb.DBRef;
import com.mongodb.MongoClientSettings;
import com.mongodb.client.MongoClient;
import com.mongodb.client.MongoCollection;
import com.mongodb.connection.TransportSettings;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.nio.NioIoHandler;
import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.internal.key.SetupException;
import io.ringroute.mongo.Cluster;
import io.ringroute.testing.Mongod;
import io.ringroute.testing.TestApp;
import java.lang.reflect.Method;
import java.lang.reflect.Parameter;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.bson.Document;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.reactivestreams.Publisher;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Primary;
import org.springframework.data.mongodb.MongoDatabaseFactory;
import org.springframework.data.mongodb.core.BulkOperations.BulkMode;
import org.springframework.data.mongodb.core.ChangeStreamOptions;
import org.springframework.data.mongodb.core.FindAndModifyOptions;
import org.springframework.data.mongodb.core.FindAndReplaceOptions;
import org.springframework.data.mongodb.core.MongoOperations;
import org.springframework.data.mongodb.core.MongoTemplate;
import org.springframework.data.mongodb.core.ReactiveMongoOperations;
import org.springframework.data.mongodb.core.ReactiveMongoTemplate;
import org.springframework.data.mongodb.core.ReplaceOptions;
import org.springframework.data.mongodb.core.SimpleMongoClientDatabaseFactory;
import org.springframework.data.mongodb.core.aggregation.Aggregation;
import org.springframework.data.mongodb.core.bulk.Bulk;
import org.springframework.data.mongodb.core.bulk.BulkWriteOptions;
import org.springframework.data.mongodb.core.convert.MongoConverter;
import org.springframework.data.mongodb.core.mapreduce.MapReduceOptions;
import org.springframework.data.mongodb.core.query.NearQuery;
import org.springframework.data.mongodb.core.query.Query;
import org.springframework.data.mongodb.core.query.Update;
import org.springframework.util.ReflectionUtils;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** The ways around the driver's tenant filter: entity classes beside a collection's name, references, and templates of one's own. */
class MongoGuardTest {

    private static final String A = Cluster.A;
    private static final String N = Cluster.NEIGHBOUR;
    private static final String B = Cluster.B;
    private static final String UNLISTED = "archive";
    private static final Update RENAME = Update.update("name", "changed");

    private static List<Mongod.Database> shards;
    private static ConfigurableApplicationContext app;
    private static MongoTemplate template;
    private static ReactiveMongoTemplate reactive;
    private static Partitions partitions;

    static class WithFinalMethods extends MongoTemplate {

        private String collection = "people";

        WithFinalMethods(MongoDatabaseFactory factory, MongoConverter converter) {
            super(factory, converter);
        }

        public final long people() {
            return count(new Query(), Desk.Person.class, collection);
        }

        final void useFinally(String name) {
            collection = name;
        }

        public void use(String name) {
            collection = name;
        }

        public String used() {
            return collection;
        }
    }

    static class WithFinalOverride extends MongoTemplate {

        WithFinalOverride(MongoDatabaseFactory factory, MongoConverter converter) {
            super(factory, converter);
        }

        @Override
        public final long count(Query query, Class<?> type, String collection) {
            return 100 + super.count(query, type, collection);
        }
    }

    static final class FinalClass extends WithFinalOverride {

        FinalClass(MongoDatabaseFactory factory, MongoConverter converter) {
            super(factory, converter);
        }
    }

    static class Templates {

        @Bean
        WithFinalMethods withFinalMethods(MongoDatabaseFactory factory, MongoConverter converter) {
            return new WithFinalMethods(factory, converter);
        }

        @Bean
        MongoTemplate ofAFinalClass(MongoDatabaseFactory factory, MongoConverter converter) {
            return new FinalClass(factory, converter);
        }

        @Bean
        MongoOperations behindAJdkProxy(MongoDatabaseFactory factory, MongoConverter converter) {
            return (MongoOperations) new ProxyFactory(new MongoTemplate(factory, converter)).getProxy();
        }

        /** References are read by the blocking client, which must not wait on an event loop that it shares with the reactive one. */
        @Bean(destroyMethod = "shutdownGracefully")
        EventLoopGroup oneLoopForEachConnection() {
            return new MultiThreadIoEventLoopGroup(128, NioIoHandler.newFactory());
        }

        @Bean
        MongoClientSettings settings(EventLoopGroup loops) {
            return MongoClientSettings.builder()
                    .transportSettings(TransportSettings.nettyBuilder()
                            .eventLoopGroup(loops)
                            .build())
                    .build();
        }

        @Bean
        @Primary
        MongoTemplate mongoTemplate(MongoDatabaseFactory factory, MongoConverter converter) {
            return new MongoTemplate(factory, converter);
        }

        @Bean
        MongoTemplate withItsOwnConverter(MongoDatabaseFactory factory) {
            return new MongoTemplate(wrapped(factory));
        }

        @Bean
        MongoTemplate elsewhere(MongoConverter converter) {
            return new MongoTemplate(
                    new SimpleMongoClientDatabaseFactory(
                            Mongod.shared(0).client(),
                            Mongod.shared(0).newDatabase().direct().getName()),
                    converter);
        }
    }

    private static MongoDatabaseFactory wrapped(MongoDatabaseFactory factory) {
        return (MongoDatabaseFactory) Proxy.newProxyInstance(
                factory.getClass().getClassLoader(),
                new Class<?>[] {MongoDatabaseFactory.class},
                (proxy, method, arguments) -> ReflectionUtils.invokeMethod(method, factory, arguments));
    }

    @BeforeAll
    static void start() {
        shards = Cluster.newShards(3);
        app = TestApp.of(Desk.class, Templates.class)
                .mongoShards(shards)
                .reactiveMongo()
                .with("ringroute.mongodb.collections[0].name=listed", "ringroute.mongodb.collections[0].key=/tenant")
                .start();
        template = app.getBean(MongoTemplate.class);
        reactive = app.getBean(ReactiveMongoTemplate.class);
        partitions = app.getBean(Partitions.class);
        for (String tenant : List.of(A, N, B)) {
            Document person =
                    new Document("_id", tenant).append("tenant", tenant).append("name", "Kim");
            Stream.of("people", UNLISTED, "listed")
                    .forEach(name -> template.getCollection(name).insertOne(person));
        }
        template.getCollection("colours").insertOne(new Document("_id", "red"));
        template.getCollection("tickets")
                .insertOne(new Document("_id", "t")
                        .append("tenant", A)
                        .append("owner", new DBRef("people", A))
                        .append("watchers", List.of(new DBRef("people", A)))
                        .append("author", A)
                        .append("namesakes", List.of("Kim"))
                        .append("colour", new DBRef("colours", "red")));
        template.getCollection("memos")
                .insertOne(new Document("_id", "m").append("tenant", A).append("readers", List.of("Kim")));
    }

    @AfterAll
    static void stop() {
        if (app != null) {
            app.close();
        }
    }

    private static Object as(String tenant, Supplier<Object> call) {
        return partitions.call(tenant, () -> {
            Object result = call.get();
            return result instanceof Publisher<?> publisher
                    ? Flux.from(publisher).collectList().contextCapture().block()
                    : result;
        });
    }

    private static void assertRefused(String what, Supplier<Object> call) {
        assertThatThrownBy(() -> as(B, call), "%s", what)
                .as(what)
                .isInstanceOf(RoutingException.class)
                .hasMessageContainingAll("Person", "ringroute.mongodb.collections");
        assertThat(shards.get(0).direct().getCollection(UNLISTED).countDocuments(new Document("name", "Kim")))
                .as(what)
                .isEqualTo(3);
    }

    @ParameterizedTest
    @ValueSource(classes = {MongoOperations.class, ReactiveMongoOperations.class})
    void everyMethodThatTakesAClassAndAnUnlistedCollectionIsRefused(Class<?> api) {
        Object target = api == MongoOperations.class ? template : reactive;
        List<Method> methods = Stream.of(api.getMethods())
                .filter(method -> !method.getName().matches("bulkOps|indexOps|searchIndexOps|createCollection"))
                .filter(method -> List.of(method.getParameterTypes()).contains(Class.class)
                        && Stream.of(method.getParameters())
                                .anyMatch(parameter -> parameter.getName().matches(".*ollectionName")))
                .toList();
        assertThat(methods).hasSizeGreaterThan(20);
        for (Method method : methods) {
            Object[] arguments = Stream.of(method.getParameters())
                    .map(MongoGuardTest::argumentFor)
                    .toArray();
            assertRefused(method.toString(), () -> ReflectionUtils.invokeMethod(method, target, arguments));
        }
    }

    private static Object argumentFor(Parameter parameter) {
        Desk.Person person = new Desk.Person();
        person.tenant = B;
        return Stream.of(
                        parameter.getName().equals("id") ? A : person,
                        Desk.Person.class,
                        UNLISTED,
                        new Query(),
                        RENAME,
                        Aggregation.newAggregation(Desk.Person.class, Aggregation.limit(9)),
                        FindAndModifyOptions.none(),
                        FindAndReplaceOptions.none(),
                        ReplaceOptions.none(),
                        MapReduceOptions.options(),
                        NearQuery.near(0, 0),
                        ChangeStreamOptions.empty())
                .filter(parameter.getType()::isInstance)
                .filter(value -> !parameter.getName().equals("database"))
                .findFirst()
                .orElse(null);
    }

    @Test
    void fluentCallsBulkWritesAndSessionsAreRefusedToo() {
        Class<Desk.Person> type = Desk.Person.class;
        Desk.Person other = new Desk.Person();
        other.id = A;
        Bulk bulk = Bulk.create(builder -> builder.inCollection(type, UNLISTED, spec -> spec.remove(new Query())));
        ClientSessionOptions session = ClientSessionOptions.builder().build();
        var preparedOutside = template.remove(type).inCollection(UNLISTED);
        List<Supplier<Object>> calls = List.of(
                preparedOutside::all,
                () -> template.query(type)
                        .inCollection(UNLISTED)
                        .as(Document.class)
                        .matching(new Query())
                        .count(),
                () -> template.query(type)
                        .inCollection(UNLISTED)
                        .distinct("tenant")
                        .all(),
                () -> template.update(type).inCollection(UNLISTED).apply(RENAME).all(),
                () -> template.aggregateAndReturn(Document.class)
                        .inCollection(UNLISTED)
                        .by(Aggregation.newAggregation(type, Aggregation.limit(9)))
                        .all(),
                () -> template.bulkOps(BulkMode.ORDERED, type, UNLISTED)
                        .remove(new Query())
                        .execute(),
                () -> template.bulkWrite(bulk, BulkWriteOptions.ordered()),
                () -> template.remove(other, UNLISTED),
                () -> template.withSession(session).execute(bound -> bound.remove(new Query(), type, UNLISTED)),
                () -> app.getBean("withItsOwnConverter", MongoTemplate.class).count(new Query(), type, UNLISTED),
                () -> reactive.query(type).inCollection(UNLISTED).count(),
                () -> reactive.update(type).inCollection(UNLISTED).apply(RENAME).all(),
                () -> reactive.remove(type).inCollection(UNLISTED).all(),
                () -> reactive.bulkOps(BulkMode.ORDERED, type, UNLISTED)
                        .remove(new Query())
                        .execute(),
                () -> reactive.bulkWrite(bulk, BulkWriteOptions.ordered()),
                () -> reactive.remove(other, UNLISTED),
                () -> reactive.remove(Mono.just(other), UNLISTED),
                () -> reactive.withSession(session).execute(bound -> bound.remove(new Query(), type, UNLISTED)));
        calls.forEach(call -> assertRefused("call " + calls.indexOf(call), call));
    }

    @Test
    void aFinalMethodWorksAndIsLimited() {
        WithFinalMethods own = app.getBean(WithFinalMethods.class);
        assertThat(as(A, own::people)).isEqualTo(1L);

        own.use(UNLISTED);
        assertRefused("a final method", own::people);
        assertThat(own.people()).isEqualTo(3);

        own.useFinally("listed");
        assertThat(own.used()).isEqualTo("listed");
    }

    @ParameterizedTest
    @CsvSource({"ofAFinalClass, 101", "behindAJdkProxy, 1"})
    void aFinalClassWorksAndIsLimited(String bean, long count) {
        MongoOperations own = app.getBean(bean, MongoOperations.class);

        assertThat(as(A, () -> own.count(new Query(), Desk.Person.class, "people")))
                .isEqualTo(count);
        assertRefused(bean, () -> own.count(new Query(), Desk.Person.class, UNLISTED));
    }

    static class DeclaredFinal {
        @Bean
        FinalClass mongoTemplate(MongoDatabaseFactory factory, MongoConverter converter) {
            return new FinalClass(factory, converter);
        }
    }

    @Test
    void aBeanThatIsDeclaredAsAFinalClassStopsTheStart() {
        assertThatThrownBy(() -> alone(DeclaredFinal.class).start())
                .isInstanceOf(SetupException.class)
                .hasMessageContainingAll("'mongoTemplate'", "final");
    }

    @Test
    void aListedCollectionIsLimitedAndNoScopeIsNoLimit() {
        assertThat(as(B, () -> template.count(new Query(), Desk.Person.class, "listed")))
                .isEqualTo(1L);
        assertThat(as(
                        A,
                        () -> reactive.query(Desk.Person.class)
                                .inCollection("listed")
                                .count()))
                .isEqualTo(List.of(1L));
        assertThat(template.count(new Query(), Desk.Person.class, UNLISTED)).isEqualTo(3);
    }

    @Test
    void anEntityThatOnlyAnotherConverterKnowsIsRoutedAndLimited() {
        MongoTemplate own = app.getBean("withItsOwnConverter", MongoTemplate.class);
        Stream.of(A, N, B).forEach(tenant -> own.insert(new Desk.Draft(tenant, tenant)));

        assertThat(as(A, () -> own.count(new Query(), Desk.Draft.class))).isEqualTo(1L);
        assertThat(shards.get(1).direct().getCollection("draft").countDocuments())
                .isEqualTo(1);
    }

    @Test
    void aTemplateForAnotherDatabaseRefusesOnlyATenantsEntitiesInAScope() {
        MongoTemplate elsewhere = app.getBean("elsewhere", MongoTemplate.class);

        assertThat(elsewhere.findAll(Desk.Person.class)).isEmpty();
        assertThat(as(A, () -> elsewhere.findAll(Desk.Colour.class))).isEqualTo(List.of());
        assertThatThrownBy(() -> as(A, () -> elsewhere.findAll(Desk.Person.class)))
                .isInstanceOf(ScopeViolationException.class)
                .hasMessageContaining("Person");
    }

    @ParameterizedTest
    @ValueSource(strings = {"scoped", "unscoped", "reactive"})
    void aLazyReferenceIsRefusedInAnotherTenantsScopeAndRightInItsOwn(String loaded) {
        Desk.Ticket ticket = switch (loaded) {
            case "scoped" -> (Desk.Ticket) as(A, () -> template.findById("t", Desk.Ticket.class));
            case "reactive" -> (Desk.Ticket) ((List<?>) as(A, () -> reactive.findById("t", Desk.Ticket.class))).get(0);
            default -> template.findById("t", Desk.Ticket.class);
        };
        List<Supplier<Object>> touches = List.of(
                () -> ticket.owner.getTenant(),
                () -> ticket.watchers.get(0).getTenant(),
                () -> ticket.author.getTenant());
        for (Supplier<Object> touch : touches) {
            for (String stranger : List.of(B, N)) {
                assertThatThrownBy(() -> as(stranger, touch))
                        .rootCause()
                        .isInstanceOf(ScopeViolationException.class)
                        .hasMessageContaining("lazy reference");
            }
            assertThat(as(A, touch)).isEqualTo(A);
        }
        assertThat(as(B, () -> ticket.colour.getId())).isEqualTo("red");
    }

    @Test
    void aReferenceIsReadInTheScopeThatLoadedIt() {
        Desk.Ticket ticket = (Desk.Ticket) as(A, () -> template.findById("t", Desk.Ticket.class));
        assertThat(ticket.namesakes).extracting(Desk.Person::getTenant).containsExactly(A);

        Desk.Memo memo = (Desk.Memo) ((List<?>) as(A, () -> reactive.findById("m", Desk.Memo.class))).get(0);
        assertThat(memo.readers).extracting(Desk.Person::getTenant).containsExactly(A);
    }

    @Test
    void anUntouchedReferenceIsSavedAsItWas() {
        MongoCollection<Document> tickets = shards.get(0).direct().getCollection("tickets");
        Document before = tickets.find().first();
        as(A, () -> template.save(template.findById("t", Desk.Ticket.class)));

        Document after = tickets.find().first();
        assertThat(after).containsAllEntriesOf(before);
    }

    static class OnTheClient {
        @Bean
        MongoTemplate mongoTemplate(MongoClient client) {
            return new MongoTemplate(client, "shop");
        }
    }

    static class ReactiveOnTheClient {
        @Bean
        ReactiveMongoTemplate own(
                com.mongodb.reactivestreams.client.MongoClient client, @Value("${database}") String database) {
            return new ReactiveMongoTemplate(client, database);
        }
    }

    static class TwoFactories {
        @Bean({"mongoDatabaseFactory", "factory"})
        MongoDatabaseFactory one() {
            return new SimpleMongoClientDatabaseFactory(Mongod.shared(0).client(), "one");
        }

        @Bean
        MongoDatabaseFactory two() {
            return new SimpleMongoClientDatabaseFactory(Mongod.shared(0).client(), "two");
        }

        @Bean
        MongoTemplate mongoTemplate(MongoDatabaseFactory factory) {
            return new MongoTemplate(factory);
        }
    }

    static class WrappedFactory {
        @Bean
        static BeanPostProcessor tracing() {
            return new Tracing();
        }

        static class Tracing implements BeanPostProcessor {
            @Override
            public Object postProcessAfterInitialization(Object bean, String name) {
                return bean instanceof MongoDatabaseFactory factory ? wrapped(factory) : bean;
            }
        }
    }

    private static TestApp alone(Class<?> beans) {
        Mongod.Database database = Mongod.shared(0).newDatabase();
        return TestApp.of(Desk.class, beans)
                .with(
                        "spring.mongodb.uri=" + database.uri(),
                        "database=" + database.direct().getName(),
                        "logging.level.org.springframework.boot=off");
    }

    @Test
    void aTemplateOrRepositoryThatNoScopeWouldLimitStopsTheStart() {
        assertThatThrownBy(() -> alone(OnTheClient.class)
                        .with("spring.main.lazy-initialization=true")
                        .start())
                .isInstanceOf(SetupException.class)
                .hasMessageContainingAll("People", "Person");
        assertThatThrownBy(() -> alone(TwoFactories.class).start())
                .isInstanceOf(SetupException.class)
                .hasMessageContaining("People");
        assertThatThrownBy(
                        () -> alone(ReactiveOnTheClient.class).reactiveMongo().start())
                .isInstanceOf(SetupException.class)
                .hasMessageContaining("'own'");
    }

    @Test
    void aFactoryThatSomethingWrapsIsStillLimited() {
        try (ConfigurableApplicationContext wrapped =
                alone(WrappedFactory.class).start()) {
            MongoTemplate own = wrapped.getBean(MongoTemplate.class);
            Stream.of(A, B).forEach(tenant -> own.getCollection("people").insertOne(new Document("tenant", tenant)));

            assertThat(wrapped.getBean(Partitions.class)
                            .call(A, () -> wrapped.getBean(Desk.People.class).count()))
                    .isEqualTo(1);
        }
    }
}
