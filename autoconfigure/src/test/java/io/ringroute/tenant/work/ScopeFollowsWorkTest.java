package io.ringroute.tenant.work;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.micrometer.context.ContextExecutorService;
import io.micrometer.context.ContextRegistry;
import io.micrometer.context.ContextSnapshotFactory;
import io.micrometer.context.ThreadLocalAccessor;
import io.ringroute.PartitionKey;
import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.ScopeViolationException;
import io.ringroute.internal.autoconfigure.RingrouteAutoConfiguration;
import io.ringroute.internal.autoconfigure.RingrouteTenantAutoConfiguration;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.key.Key;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.key.SetupException;
import io.ringroute.internal.placement.Store;
import io.ringroute.internal.routing.Router;
import io.ringroute.internal.scope.Scope;
import io.ringroute.internal.scope.Scopes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.slf4j.MDC;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.autoconfigure.aop.AopAutoConfiguration;
import org.springframework.boot.autoconfigure.task.TaskExecutionAutoConfiguration;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.core.task.AsyncTaskExecutor;
import org.springframework.core.task.TaskDecorator;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.scheduling.concurrent.ThreadPoolTaskExecutor;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.annotation.EnableTransactionManagement;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.SimpleTransactionStatus;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Scopes across threads, publishers and annotated methods. No store is needed to see which scope is in force. */
class ScopeFollowsWorkTest {

    private final ApplicationContextRunner runner = new ApplicationContextRunner()
            .withConfiguration(AutoConfigurations.of(
                    RingrouteAutoConfiguration.class,
                    RingrouteTenantAutoConfiguration.class,
                    AopAutoConfiguration.class,
                    TaskExecutionAutoConfiguration.class))
            .withPropertyValues("spring.task.execution.pool.core-size=1")
            .withUserConfiguration(Work.class);

    @Test
    void anInnerScopeThatThrowsRestoresTheOuterAndThenNothingIsLeft() {
        runner.run(app -> {
            Partitions partitions = app.getBean(Partitions.class);
            partitions.run("a", () -> {
                assertThatThrownBy(() -> partitions.run("b", () -> {
                            throw new IllegalStateException(MDC.get("tenant"));
                        }))
                        .hasMessage("b");
                assertThat(MDC.getCopyOfContextMap()).isEqualTo(Map.of("tenant", "a", "shard", "default"));
                assertThat(partitions.acrossTenants(() -> MDC.get("tenant"))).isNull();
            });
            assertThat(app.getBean(Scopes.class).current()).isNull();
            assertThat(MDC.getCopyOfContextMap()).isNullOrEmpty();
            assertThat(partitions.call(List.of("a\nb", 7), () -> MDC.get("tenant")))
                    .doesNotContain("\n")
                    .endsWith("b+7");
        });
    }

    @Test
    void anyExecutorFollowsOnceItIsWrapped() {
        ExecutorService wrapped = ContextExecutorService.wrap(
                Executors.newSingleThreadExecutor(),
                ContextSnapshotFactory.builder().build());
        try {
            runner.run(app -> {
                Callable<String> tenant = () -> MDC.get("tenant");
                assertThat(app.getBean(Partitions.class)
                                .call("a", () -> wrapped.submit(tenant))
                                .get())
                        .isEqualTo("a");
                assertThat(wrapped.submit(tenant).get()).isNull();
            });
        } finally {
            wrapped.shutdown();
        }
    }

    @Test
    void theMdcEntriesCanBeRenamedOrLeftOut() {
        runner.withPropertyValues("ringroute.tenant.mdc.tenant-name=org", "ringroute.tenant.mdc.shard-name=db")
                .run(app -> assertThat(app.getBean(Partitions.class).call("a", MDC::getCopyOfContextMap))
                        .isEqualTo(Map.of("org", "a", "db", "default")));
        runner.withPropertyValues("ringroute.tenant.mdc.enabled=false")
                .run(app -> assertThat(app.getBean(Partitions.class).call("a", MDC::getCopyOfContextMap))
                        .isNullOrEmpty());
    }

    @Test
    void aPooledThreadRunsEachTaskInItsSubmittersScopeBesideTheUsersDecorator() {
        List<String> seenByDecorator = new CopyOnWriteArrayList<>();
        TaskDecorator own = task -> () -> {
            seenByDecorator.add(String.valueOf(MDC.get("tenant")));
            task.run();
        };
        runner.withBean(TaskDecorator.class, () -> own).run(app -> {
            assertAsyncFollows(app);
            assertThat(seenByDecorator).containsExactly("a", "b", "null");
            assertThat(app.getBean(TaskDecorator.class)).isSameAs(own);
        });
    }

    @Test
    void theUsersOwnExecutorCarriesTheScopeAndKeepsItsDecorator() {
        AtomicInteger decorated = new AtomicInteger();
        runner.withBean("taskExecutor", ThreadPoolTaskExecutor.class, () -> {
                    ThreadPoolTaskExecutor executor = new ThreadPoolTaskExecutor();
                    executor.setTaskDecorator(task -> {
                        decorated.incrementAndGet();
                        return task;
                    });
                    return executor;
                })
                .run(app -> {
                    assertAsyncFollows(app);
                    assertThat(decorated).hasValue(3);
                });
    }

    /** Boot uses virtual threads from Java 21 on, and a pool before that. */
    @Test
    void withVirtualThreadsEnabled() {
        runner.withPropertyValues("spring.threads.virtual.enabled=true").run(app -> {
            assertAsyncFollows(app);
            String thread = app.getBean(AsyncTaskExecutor.class)
                    .submit(() -> Thread.currentThread().toString())
                    .get();
            assertThat(thread.startsWith("VirtualThread"))
                    .isEqualTo(Runtime.version().feature() >= 21);
        });
    }

    @Test
    void twoApplicationsStayApartAndUnregisterAtShutdown() {
        List<Object> before = accessorKeys();
        runner.run(first -> runner.run(second -> {
            assertThat(accessorKeys()).hasSize(before.size() + 2);
            first.getBean(Partitions.class).run("a", () -> {
                assertThat(second.getBean(Scopes.class).current()).isNull();
                assertThat(second.getBean(Service.class).later().join()).isEqualTo("none");
                assertThat(first.getBean(Service.class).later().join()).isEqualTo("a");
            });
        }));
        assertThat(accessorKeys()).isEqualTo(before);
    }

    @Test
    void aPublisherKeepsTheScopeThatMadeIt() {
        runner.run(app -> {
            Partitions partitions = app.getBean(Partitions.class);
            Mono<Scope> seen = app.getBean(Service.class).seen();
            Key a = Key.of("a");
            assertThat(Flux.range(0, 50)
                            .flatMap(
                                    i -> partitions.call(i, seen::flux).map(scope -> scope.equals(Scope.of(Key.of(i)))))
                            .collectList()
                            .block())
                    .hasSize(50)
                    .containsOnly(true);
            assertThat(partitions
                            .call("a", () -> partitions.acrossTenants(() -> seen))
                            .block())
                    .isEqualTo(Scope.ACROSS_TENANTS);
            Mono<Scope> onShard = partitions.onShard("default", () -> seen);
            assertThat(onShard.block()).isEqualTo(new Scope(null, "default"));
            assertThat(partitions.call("a", () -> onShard).block()).isEqualTo(new Scope(a, "default"));
        });
    }

    @Test
    void aKeyParameterOpensAScopeOutsideTheTransaction() {
        runner.run(app -> {
            Service service = app.getBean(Service.class);
            assertThat(service.inTransaction("note", 42)).isEqualTo("42");
            assertThat(app.getBean(Transactions.class).events).containsExactly("begin 42", "commit 42");
            assertThat(service.composite("toys", "eu")).isEqualTo("eu\u001Ftoys");
            assertThat(service.declaredOnInterface("a")).isEqualTo("a");
            assertThat(service.laterFor("a").join()).isEqualTo("a");
            assertThat(service.seenFor("a").block()).isEqualTo(Scope.of(Key.of("a")));
            assertThatThrownBy(() -> service.declaredOnInterface(null))
                    .isInstanceOf(RoutingException.class)
                    .hasMessageContaining("Service.declaredOnInterface");
            assertThat(app.getBean(Scopes.class).current()).isNull();
        });
    }

    @Test
    void aKeyParameterWorksOnABeanWithNoOtherAdvice() {
        runner.withBean(Plain.class)
                .run(app -> assertThat(app.getBean(Plain.class).work("a")).isEqualTo("a"));
    }

    @Test
    void aKeyParameterCannotLeaveAnotherKeysScope() {
        runner.run(app -> {
            Service service = app.getBean(Service.class);
            Partitions partitions = app.getBean(Partitions.class);
            assertThat(partitions.call("42", () -> service.inTransaction("", 42)))
                    .isEqualTo("42");
            assertThat(partitions.acrossTenants(() -> service.inTransaction("", 7)))
                    .isEqualTo("7");
            assertThatThrownBy(() -> partitions.call("42", () -> service.inTransaction("", 8)))
                    .isInstanceOf(ScopeViolationException.class)
                    .hasMessageContainingAll("'8'", "'42'", "acrossTenants");
            assertThat(app.getBean(Transactions.class).events).doesNotContain("begin 8");
            Mono<Scope> forB = service.seenFor("b");
            assertThatThrownBy(() -> partitions.call("a", () -> forB).block())
                    .isInstanceOf(ScopeViolationException.class);
        });
    }

    @ParameterizedTest
    @ValueSource(classes = {BadType.class, SameOrder.class, Final.class})
    void aWrongKeyParameterStopsTheStart(Class<?> bean) {
        runner.withBean(bean)
                .run(app -> assertThat(app.getStartupFailure())
                        .rootCause()
                        .isInstanceOf(SetupException.class)
                        .hasMessageContaining(bean.getSimpleName() + ".work"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"claim=org", "max-length=0", "pattern=("})
    void aWrongSettingStopsTheStart(String setting) {
        runner.withPropertyValues("ringroute.tenant.header=X-Tenant", "ringroute.tenant." + setting)
                .run(app -> assertThat(app.getStartupFailure()).rootCause().isInstanceOf(SetupException.class));
    }

    @Test
    void requiredFailsClosedWithoutASource() {
        KeyDefinition key = new KeyDefinition(List.of(new KeyDefinition.Field("tenant", KeyType.STRING)), null);
        Dataset orders = new Dataset(Store.MONGODB, "orders", "Order", key, true);
        runner.withPropertyValues("ringroute.tenant.required=true")
                .run(app -> assertThatThrownBy(() -> app.getBean(Router.class).tenantKey(orders, null))
                        .isInstanceOf(ScopeViolationException.class));
    }

    private static void assertAsyncFollows(ApplicationContext app) {
        Partitions partitions = app.getBean(Partitions.class);
        Service service = app.getBean(Service.class);
        assertThat(partitions.call("a", service::later).join()).isEqualTo("a");
        assertThat(partitions.call("b", service::later).join()).isEqualTo("b");
        assertThat(service.later().join()).isEqualTo("none");
    }

    private static List<Object> accessorKeys() {
        return ContextRegistry.getInstance().getThreadLocalAccessors().stream()
                .map(ThreadLocalAccessor::key)
                .toList();
    }

    private static String keyIn(Scopes scopes) {
        return scopes.current() == null ? "none" : scopes.current().key().text();
    }

    @EnableAsync
    @EnableTransactionManagement
    static class Work {

        @Bean
        Service service(Scopes scopes) {
            return new Service(scopes);
        }

        @Bean
        Transactions transactions(Scopes scopes) {
            return new Transactions(scopes);
        }
    }

    interface Contract {
        String declaredOnInterface(@PartitionKey String tenant);
    }

    static class Service implements Contract {

        private final Scopes scopes;

        Service(Scopes scopes) {
            this.scopes = scopes;
        }

        @Async
        public CompletableFuture<String> later() {
            return CompletableFuture.completedFuture(keyIn(scopes));
        }

        @Async
        public CompletableFuture<String> laterFor(@PartitionKey String tenant) {
            return later();
        }

        @Transactional
        public String inTransaction(String note, @PartitionKey long customer) {
            return keyIn(scopes);
        }

        public String composite(@PartitionKey(order = 2) String category, @PartitionKey(order = 1) String region) {
            return keyIn(scopes);
        }

        @Override
        public String declaredOnInterface(String tenant) {
            return keyIn(scopes);
        }

        public Mono<Scope> seen() {
            return Mono.deferContextual(context -> Mono.just(context.<Scope>get(scopes.contextKey())))
                    .subscribeOn(Schedulers.parallel());
        }

        public Mono<Scope> seenFor(@PartitionKey String tenant) {
            return seen();
        }
    }

    static class Transactions implements PlatformTransactionManager {

        final List<String> events = new ArrayList<>();
        private final Scopes scopes;

        Transactions(Scopes scopes) {
            this.scopes = scopes;
        }

        @Override
        public TransactionStatus getTransaction(TransactionDefinition definition) {
            events.add("begin " + keyIn(scopes));
            return new SimpleTransactionStatus();
        }

        @Override
        public void commit(TransactionStatus status) {
            events.add("commit " + keyIn(scopes));
        }

        @Override
        public void rollback(TransactionStatus status) {
            events.add("rollback " + keyIn(scopes));
        }
    }

    static class Plain {
        public String work(@PartitionKey String key) {
            return MDC.get("tenant");
        }
    }

    static class BadType {
        public void work(@PartitionKey double key) {}
    }

    static class SameOrder {
        public void work(@PartitionKey String one, @PartitionKey String two) {}
    }

    static class Final {
        public final void work(@PartitionKey String key) {}
    }
}
