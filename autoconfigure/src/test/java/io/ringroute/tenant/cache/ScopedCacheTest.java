package io.ringroute.tenant.cache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.github.benmanes.caffeine.cache.Caffeine;
import io.micrometer.core.instrument.MeterRegistry;
import io.ringroute.PartitionKey;
import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.internal.scope.Scopes;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.AnnotationCacheOperationSource;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.CachePut;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.cache.caffeine.CaffeineCache;
import org.springframework.cache.caffeine.CaffeineCacheManager;
import org.springframework.cache.concurrent.ConcurrentMapCache;
import org.springframework.cache.interceptor.CacheInterceptor;
import org.springframework.cache.interceptor.CacheResolver;
import org.springframework.cache.support.CompositeCacheManager;
import org.springframework.cache.support.SimpleCacheManager;
import org.springframework.cache.transaction.TransactionAwareCacheDecorator;
import org.springframework.cache.transaction.TransactionAwareCacheManagerProxy;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.Primary;
import org.springframework.transaction.support.TransactionTemplate;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** A cached value is seen only in the scope that stored it, and an eviction or a put reaches every scope. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ScopedCacheTest {

    private static final Map<String, Object> REMOTE = new ConcurrentHashMap<>();

    /** Each method answers with the scope that it ran in. The first argument names the cache. */
    static class Service {

        private final AtomicInteger calls = new AtomicInteger();
        private final Scopes scopes;

        Service(Scopes scopes) {
            this.scopes = scopes;
        }

        int calls() {
            return calls.get();
        }

        private String answer() {
            calls.incrementAndGet();
            return String.valueOf(scopes.current());
        }

        @Cacheable(cacheResolver = "named", key = "#id")
        String plain(String cache, String id) {
            return answer();
        }

        @Cacheable(cacheResolver = "named", key = "#id", sync = true)
        String sync(String cache, String id) {
            return answer();
        }

        @Cacheable(cacheResolver = "named", key = "#id")
        CompletableFuture<String> future(String cache, String id) {
            String answer = answer();
            return CompletableFuture.supplyAsync(() -> answer);
        }

        @Cacheable(cacheResolver = "named", key = "#id", sync = true)
        CompletableFuture<String> syncFuture(String cache, String id) {
            return CompletableFuture.completedFuture(answer());
        }

        @Cacheable(cacheResolver = "named", key = "#id")
        Mono<String> mono(String cache, String id) {
            return Mono.just(answer()).publishOn(Schedulers.boundedElastic());
        }

        @Cacheable(cacheResolver = "named", key = "#id", sync = true)
        Flux<String> syncFlux(String cache, String id) {
            return Flux.just(answer());
        }

        @CachePut(cacheResolver = "named", key = "#id")
        String put(String cache, String id, String value) {
            return value;
        }

        @CacheEvict(cacheResolver = "named", key = "#id")
        void evict(String cache, String id) {}

        @CacheEvict(cacheResolver = "named", key = "#id")
        Mono<String> evictLater(String cache, String id) {
            return Mono.just(id).publishOn(Schedulers.boundedElastic());
        }

        @Cacheable(cacheNames = "map", key = "'summary'")
        String byParameter(@PartitionKey String tenant) {
            return answer();
        }

        @Cacheable("map")
        CompletableFuture<String> named() {
            return CompletableFuture.completedFuture(answer());
        }
    }

    @EnableAutoConfiguration
    @EnableCaching
    @Import(Service.class)
    static class Application {

        @Bean
        CaffeineCacheManager caffeine() {
            CaffeineCacheManager manager = new CaffeineCacheManager();
            manager.setCaffeine(Caffeine.newBuilder().recordStats());
            manager.setAsyncCacheMode(true);
            manager.setCacheNames(List.of("caffeine", "reference-rates"));
            manager.registerCustomCache("loading", Caffeine.newBuilder().build(key -> "loaded " + (String) key));
            manager.registerCustomCache(
                    "loading-later", Caffeine.newBuilder().buildAsync(key -> "loaded " + (String) key));
            manager.registerCustomCache(
                    "reference-loading", Caffeine.newBuilder().build(key -> "loaded " + (String) key));
            return manager;
        }

        @Bean
        SimpleCacheManager simple() {
            SimpleCacheManager manager = new SimpleCacheManager();
            manager.setCaches(List.of(
                    new ConcurrentMapCache("map"),
                    new TextKeyCache("remote", REMOTE),
                    // Only takes texts as keys.
                    new ConcurrentMapCache(
                            "typed", new java.util.concurrent.ConcurrentSkipListMap<>(Map.of("", "")), true)));
            return manager;
        }

        @Bean
        CacheManager transactional(SimpleCacheManager simple) {
            return new TransactionAwareCacheManagerProxy(simple);
        }

        @Bean
        @Primary
        CacheManager all(CaffeineCacheManager caffeine, SimpleCacheManager simple) {
            return new CompositeCacheManager(caffeine, simple);
        }

        @Bean
        CacheResolver named(CacheManager all) {
            return call -> List.of(all.getCache((String) call.getArgs()[0]));
        }
    }

    private final ConfigurableApplicationContext context = TestApp.of(Application.class)
            .dataSource(SqlDatabase.h2())
            .with("ringroute.cache.shared=reference-*")
            .start();
    private final Partitions partitions = context.getBean(Partitions.class);
    private final Service service = context.getBean(Service.class);
    private final CacheManager caches = context.getBean(CacheManager.class);

    /** Scopes whose names a careless encoding would confuse. */
    private final List<Consumer<Supplier<Object>>> scopes = List.of(
            work -> context.getBean(Scopes.class).within(null, work),
            partitions::acrossTenants,
            work -> partitions.onShard("default", work),
            work -> partitions.call("a", work),
            work -> partitions.call("a", () -> partitions.onShard("default", work)),
            work -> partitions.call("a@default", work),
            work -> partitions.call(List.of("a", "b"), work),
            work -> partitions.call("a=b", work),
            work -> partitions.call("a\u001Fb", work),
            work -> partitions.call("\uD800", work),
            work -> partitions.call("\uD801", work));

    @BeforeEach
    void empty() {
        caches.getCacheNames().stream()
                .filter(name -> !name.equals("typed"))
                .forEach(name -> caches.getCache(name).clear());
    }

    @AfterAll
    void stop() {
        context.close();
    }

    private String scopeNow() {
        return String.valueOf(context.getBean(Scopes.class).current());
    }

    @ParameterizedTest
    @ValueSource(strings = {"map", "caffeine", "remote"})
    void eachKindOfMethodRunsOnceInEachScope(String cache) {
        List<Supplier<String>> methods = List.of(
                () -> service.plain(cache, "1"),
                () -> service.sync(cache, "2"),
                () -> service.future(cache, "3").join(),
                () -> service.syncFuture(cache, "4").join(),
                () -> service.mono(cache, "5").block(),
                () -> service.syncFlux(cache, "6").blockLast());
        for (Supplier<String> method : methods) {
            int before = service.calls();
            for (int round = 0; round < 2; round++) {
                scopes.forEach(
                        scope -> scope.accept(() -> assertThat(method.get()).isEqualTo(scopeNow())));
            }
            assertThat(service.calls() - before)
                    .as("method " + methods.indexOf(method))
                    .isEqualTo(scopes.size());
        }
    }

    /** The model is a map for each scope, in which a put or an eviction removes the key from all the others. */
    @ParameterizedTest
    @ValueSource(strings = {"map", "caffeine", "remote"})
    void randomCallsAnswerAsTheModelDoes(String name) {
        Random random = new Random(13);
        Cache cache = caches.getCache(name);
        Map<String, Map<Integer, String>> model = new HashMap<>();
        for (int step = 0; step < 3000; step++) {
            int scope = random.nextInt(scopes.size());
            String id = "k" + random.nextInt(3);
            String value = "v" + step;
            int action = random.nextInt(30);
            Map<Integer, String> values = model.computeIfAbsent(id, absent -> new HashMap<>());
            scopes.get(scope).accept(() -> {
                switch (action) {
                    case 0 -> service.put(name, id, value);
                    case 1 -> cache.put(id, value);
                    case 2 -> service.evict(name, id);
                    case 3 -> cache.evictIfPresent(id);
                    case 4, 5 ->
                        assertThat(cache.putIfAbsent(id, value) == null)
                                .isEqualTo(values.putIfAbsent(scope, value) == null);
                    case 6, 7, 8, 9 -> assertThat(cache.get(id, String.class)).isEqualTo(values.get(scope));
                    default ->
                        assertThat(action % 2 == 0 ? service.plain(name, id) : service.sync(name, id))
                                .isEqualTo(values.computeIfAbsent(scope, absent -> scopeNow()));
                }
                if (action < 4) {
                    values.clear();
                }
                return action < 2 ? values.put(scope, value) : null;
            });
        }
        if (cache.getNativeCache() instanceof Map<?, ?> entries) {
            assertThat(entries).hasSizeLessThanOrEqualTo(3 * 2 * scopes.size());
        }
    }

    @Test
    void anEvictionInTheScopeThatStoredLeavesNothing() {
        partitions.run("a", () -> {
            service.plain("remote", "1");
            service.evict("remote", "1");
        });
        assertThat(REMOTE).isEmpty();
    }

    @Test
    void aClearByPatternReachesEveryScope() {
        Cache decorated = context.getBean("transactional", CacheManager.class).getCache("remote");
        for (Cache cache :
                List.of(caches.getCache("remote"), ((TransactionAwareCacheDecorator) decorated).getTargetCache())) {
            scopes.forEach(scope -> scope.accept(() -> cache.putIfAbsent("user:1", "old")));

            partitions.run("b", () -> ((TextKeyCache) cache).clear("user:*"));

            scopes.forEach(scope -> scope.accept(
                    () -> assertThat(cache.get("user:1", String.class)).isNotEqualTo("old")));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"loading", "loading-later"})
    void aCacheWithALoaderIsRefusedInAScopeUnlessItIsShared(String name) {
        Cache cache = caches.getCache(name);
        List<Supplier<Object>> lookUps = List.of(
                () -> cache.get("1"),
                () -> cache.putIfAbsent("1", "x"),
                () -> service.plain(name, "1"),
                () -> service.sync(name, "1"));
        lookUps.forEach(lookUp -> assertThatThrownBy(() -> partitions.call("a", lookUp))
                .isInstanceOf(RoutingException.class)
                .hasMessageContainingAll(name, "CacheLoader", "ringroute.cache.shared"));
        for (Runnable change : List.<Runnable>of(() -> cache.evict("1"), () -> cache.put("1", "a's"))) {
            cache.put("1", "old");
            partitions.run("a", change);
            assertThat(cache.get("1", String.class)).isEqualTo("loaded 1");
        }
        assertThat(partitions.call("a", () -> service.plain("reference-loading", "1")))
                .isEqualTo("loaded 1");
    }

    @Test
    void aLateEvictionReachesEveryScope() {
        partitions.run("a", () -> service.put("map", "1", "old"));
        partitions.call("b", () -> service.evictLater("map", "1")).block();
        assertThat(partitions.call("a", () -> service.plain("map", "1"))).isNotEqualTo("old");
    }

    @Test
    void anotherInstanceOnTheSameCacheSeesAndEvictsTheSameEntries() {
        try (ConfigurableApplicationContext other =
                TestApp.of(Application.class).dataSource(SqlDatabase.h2()).start()) {
            Service there = other.getBean(Service.class);
            partitions.run("a", () -> service.put("remote", "1", "old"));
            assertThat(other.getBean(Partitions.class).call("a", () -> there.plain("remote", "1")))
                    .isEqualTo("old");

            there.evict("remote", "1");

            assertThat(partitions.call("a", () -> service.plain("remote", "1"))).isNotEqualTo("old");
        }
    }

    @Test
    void aPublisherUsesTheScopeOfEachSubscriber() {
        Mono<String> madeOutside = service.mono("map", "1");
        for (String tenant : List.of("a", "b", "a")) {
            assertThat(partitions.call(tenant, () -> madeOutside).block())
                    .isEqualTo(partitions.call(tenant, this::scopeNow));
        }
    }

    @Test
    void aKeyParameterOpensItsScopeBeforeTheCacheIsAsked() {
        assertThat(service.byParameter("a")).isNotEqualTo(service.byParameter("b"));
    }

    @Test
    void simultaneousSyncCallsLoadOnce() {
        int before = service.calls();
        IntStream.range(0, 50).parallel().forEach(i -> partitions.run("a", () -> service.sync("caffeine", "1")));
        assertThat(service.calls() - before).isOne();
    }

    @Test
    void aSharedCacheHasOneEntryForAll() {
        assertThat(partitions.call("a", () -> service.plain("reference-rates", "1")))
                .isEqualTo(partitions.call("b", () -> service.plain("reference-rates", "1")));
    }

    @Test
    void aKeyThatSpellsATenantsEntryDoesNotReadIt() {
        partitions.run("a", () -> service.put("remote", "1", "secret"));
        assertThat(new ArrayList<>(REMOTE.keySet()))
                .isNotEmpty()
                .allSatisfy(spelling ->
                        assertThat(service.plain("remote", spelling)).isEqualTo("null"));
    }

    @Test
    void aTransactionalCacheChangesEveryScopeAtTheCommit() {
        Cache cache = context.getBean("transactional", CacheManager.class).getCache("map");
        partitions.run("a", () -> cache.put("1", "old"));

        context.getBean(TransactionTemplate.class).executeWithoutResult(transaction -> {
            partitions.run("b", () -> cache.put("1", "new"));
            assertThat(partitions.call("a", () -> cache.get("1", String.class))).isEqualTo("old");
        });

        assertThat(partitions.call("a", () -> cache.get("1"))).isNull();
        assertThat(partitions.call("b", () -> cache.get("1", String.class))).isEqualTo("new");
    }

    @Test
    void aCacheWithTypedKeysServesOnlyCallsOutsideAScope() {
        service.put("typed", "1", "old");
        assertThat(service.plain("typed", "1")).isEqualTo("old");
        partitions.run("a", () -> {
            assertThat(List.of(
                            service.plain("typed", "1"),
                            service.sync("typed", "1"),
                            service.future("typed", "1").join()))
                    .containsOnly(scopeNow());
            assertThatThrownBy(() -> caches.getCache("typed").putIfAbsent("1", "x"))
                    .hasMessageContaining("ringroute.cache.shared");
            service.put("typed", "1", "new");
        });
        assertThat(service.plain("typed", "1")).isEqualTo("null");
    }

    @Test
    void theProvidersOwnTypesAndMetricsStay() {
        service.plain("caffeine", "1");
        assertThat(((CaffeineCache) caches.getCache("caffeine"))
                        .getNativeCache()
                        .asMap())
                .containsOnlyKeys("1");
        assertThat(context.getBean(MeterRegistry.class)
                        .get("cache.gets")
                        .tags("name", "caffeine", "result", "miss")
                        .functionCounter()
                        .count())
                .isPositive();
    }

    @Test
    void anUnknownAdviceRefusesAsyncResultsInAScope() {
        CacheInterceptor own = new CacheInterceptor() {};
        own.setCacheOperationSource(new AnnotationCacheOperationSource(false));
        own.setCacheManager(caches);
        context.getAutowireCapableBeanFactory().initializeBean(own, "own");
        own.afterSingletonsInstantiated();
        var factory = new org.springframework.aop.framework.ProxyFactory(new Service(context.getBean(Scopes.class)));
        factory.addAdvice(own);
        Service advised = (Service) factory.getProxy();

        assertThat(partitions.call("a", () -> advised.byParameter("a")))
                .isNotEqualTo(partitions.call("b", () -> advised.byParameter("b")));
        assertThatThrownBy(() -> partitions.call("a", advised::named))
                .isInstanceOf(RoutingException.class)
                .hasMessageContaining("Service.named");
    }
}
