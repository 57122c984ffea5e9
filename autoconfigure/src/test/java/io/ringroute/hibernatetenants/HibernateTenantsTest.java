package io.ringroute.hibernatetenants;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.PartitionKey;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.Id;
import jakarta.persistence.Table;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.hibernate.Session;
import org.hibernate.SessionFactory;
import org.hibernate.annotations.Filter;
import org.hibernate.annotations.FilterDef;
import org.hibernate.annotations.ParamDef;
import org.hibernate.annotations.TenantId;
import org.hibernate.context.spi.CurrentTenantIdentifierResolver;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.support.BeanDefinitionRegistryPostProcessor;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.beans.factory.support.RootBeanDefinition;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.support.JpaRepositoryFactoryBean;
import org.springframework.data.querydsl.EntityPathResolver;
import org.springframework.data.repository.Repository;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.orm.jpa.LocalContainerEntityManagerFactoryBean;
import org.springframework.orm.jpa.SharedEntityManagerCreator;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;
import org.springframework.orm.jpa.vendor.HibernateJpaVendorAdapter;

/** Hibernate's own ways to limit a session, each fed by a thread-local, hold on every shard of a scatter. */
class HibernateTenantsTest {

    private static final ThreadLocal<String> OWNER = new ThreadLocal<>();
    private static final String ROOT = "root";

    private static List<SqlDatabase> shards;
    private static ConfigurableApplicationContext app;

    private static String owner() {
        return Objects.requireNonNullElse(OWNER.get(), ROOT);
    }

    public static class Owner implements Supplier<String>, CurrentTenantIdentifierResolver<String> {
        @Override
        public String get() {
            return owner();
        }

        @Override
        public String resolveCurrentTenantIdentifier() {
            return owner();
        }

        @Override
        public boolean validateExistingCurrentSessions() {
            return false;
        }

        @Override
        public boolean isRoot(String tenant) {
            return tenant.equals(ROOT);
        }
    }

    @Entity(name = "ByTenantId")
    @Table(name = "memo")
    static class ByTenantId {
        @Id
        String id;

        @PartitionKey
        String region;

        @TenantId
        String owner;
    }

    @Entity(name = "ByResolver")
    @Table(name = "memo")
    @FilterDef(
            name = "own",
            autoEnabled = true,
            applyToLoadByKey = true,
            parameters = @ParamDef(name = "owner", type = String.class, resolver = Owner.class))
    @Filter(name = "own", condition = "owner = :owner")
    static class ByResolver {
        @Id
        String id;

        @PartitionKey
        String region;

        String owner;
    }

    @Entity(name = "BySession")
    @Table(name = "memo")
    @FilterDef(name = "own", applyToLoadByKey = true, parameters = @ParamDef(name = "owner", type = String.class))
    @Filter(name = "own", condition = "owner = :owner")
    static class BySession {
        @Id
        String id;

        @PartitionKey
        String region;

        String owner;
    }

    interface TenantIdMemos extends JpaRepository<ByTenantId, String> {}

    interface ResolverMemos extends JpaRepository<ByResolver, String> {}

    interface SessionMemos extends JpaRepository<BySession, String> {}

    /** One persistence unit for each way, over one table. */
    @EnableAutoConfiguration
    static class Memos {

        @Bean
        static BeanDefinitionRegistryPostProcessor units() {
            return registry -> {
                var beans = (DefaultListableBeanFactory) registry;
                register(
                        beans,
                        "tenantId",
                        ByTenantId.class,
                        TenantIdMemos.class,
                        unit -> unit.getJpaPropertyMap().put("hibernate.tenant_identifier_resolver", new Owner()));
                register(beans, "resolver", ByResolver.class, ResolverMemos.class, unit -> {});
                register(
                        beans,
                        "session",
                        BySession.class,
                        SessionMemos.class,
                        unit -> unit.setEntityManagerInitializer(entities -> {
                            if (OWNER.get() != null) {
                                entities.unwrap(Session.class)
                                        .enableFilter("own")
                                        .setParameter("owner", owner());
                            }
                        }));
            };
        }

        private static <T> void register(
                DefaultListableBeanFactory beans,
                String name,
                Class<T> entity,
                Class<? extends Repository<T, String>> repository,
                Consumer<LocalContainerEntityManagerFactoryBean> setUp) {
            Supplier<EntityManagerFactory> factory = () -> beans.getBean(name + "Unit", EntityManagerFactory.class);
            beans.registerBeanDefinition(
                    name + "Unit", new RootBeanDefinition(LocalContainerEntityManagerFactoryBean.class, () -> {
                        LocalContainerEntityManagerFactoryBean unit = new LocalContainerEntityManagerFactoryBean();
                        unit.setDataSource(beans.getBean(DataSource.class));
                        unit.setJpaVendorAdapter(new HibernateJpaVendorAdapter());
                        unit.setManagedTypes(PersistenceManagedTypes.of(entity.getName()));
                        setUp.accept(unit);
                        return unit;
                    }));
            beans.registerBeanDefinition(
                    name + "Transactions",
                    new RootBeanDefinition(
                            JpaTransactionManager.class, () -> new JpaTransactionManager(factory.get())));
            RootBeanDefinition definition = new RootBeanDefinition(JpaRepositoryFactoryBean.class, () -> {
                var memos = new JpaRepositoryFactoryBean<Repository<T, String>, T, String>(repository);
                memos.setTransactionManager(name + "Transactions");
                memos.setEntityPathResolver(beans.getBeanProvider(EntityPathResolver.class));
                return memos;
            });
            definition
                    .getPropertyValues()
                    .add(
                            "entityManager",
                            new RootBeanDefinition(
                                    EntityManager.class,
                                    () -> SharedEntityManagerCreator.createSharedEntityManager(factory.get())));
            beans.registerBeanDefinition(name, definition);
        }
    }

    @BeforeAll
    static void start() {
        shards = Stream.generate(SqlDatabase::h2).limit(3).toList();
        shards.forEach(shard ->
                shard.direct().execute("create table memo (id varchar primary key, region varchar, owner varchar)"));
        app = TestApp.of(Memos.class)
                .sqlShards(shards)
                .with(
                        "spring.autoconfigure.exclude=org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration",
                        "spring.data.jpa.repositories.enabled=false",
                        "spring.data.jdbc.repositories.enabled=false")
                .start();
    }

    @AfterAll
    static void stop() {
        OWNER.remove();
        app.close();
    }

    /** Each shard gets a memo of Ann's and one of Bob's. */
    @BeforeEach
    void fill() {
        for (int i = 0; i < shards.size(); i++) {
            String region = TestApp.keyOn(i, 0);
            shards.get(i).direct().update("delete from memo");
            shards.get(i)
                    .direct()
                    .update(
                            "insert into memo values (?, ?, 'ann'), (?, ?, 'bob')",
                            "ann" + i,
                            region,
                            "bob" + i,
                            region);
        }
        OWNER.set("ann");
    }

    @SuppressWarnings("unchecked")
    private static JpaRepository<?, String> memos(String way) {
        return app.getBean(way, JpaRepository.class);
    }

    private static List<String> stored() {
        return shards.stream()
                .flatMap(shard -> shard.direct().queryForList("select id from memo order by id", String.class).stream())
                .toList();
    }

    @ParameterizedTest
    @ValueSource(strings = {"tenantId", "resolver", "session"})
    void readsWithNoKeySeeTheCallersRowsAlone(String way) {
        JpaRepository<?, String> memos = memos(way);
        assertThat(memos.findById("ann1")).isPresent();
        assertThat(memos.findById("bob1")).isEmpty();
        assertThat(memos.existsById("ann2")).isTrue();
        assertThat(memos.existsById("bob2")).isFalse();
        assertThat(memos.count()).isEqualTo(3);
        assertThat(memos.findAll()).hasSize(3);
        assertThat(memos.findAllById(List.of("ann0", "bob1", "ann2"))).hasSize(2);
        try (EntityManager entities =
                app.getBean(way + "Unit", EntityManagerFactory.class).createEntityManager()) {
            Class<?> type =
                    entities.getMetamodel().getEntities().iterator().next().getJavaType();
            assertThat(entities.find(type, "ann2")).isNotNull();
            assertThat(entities.find(type, "bob2")).isNull();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"tenantId", "resolver", "session"})
    void deletesWithNoKeySpareTheOthersRows(String way) {
        memos(way).deleteAllById(List.of("ann0", "bob1"));
        assertThat(stored()).containsExactly("bob0", "ann1", "bob1", "ann2", "bob2");
        memos(way).deleteAll();
        assertThat(stored()).containsExactly("bob0", "bob1", "bob2");
    }

    @Test
    void aTenantThatWasGivenToTheSessionOutranksTheResolver() {
        SessionFactory factory =
                app.getBean("tenantIdUnit", EntityManagerFactory.class).unwrap(SessionFactory.class);
        try (Session session =
                factory.withOptions().tenantIdentifier((Object) "bob").openSession()) {
            assertThat(session.createSelectionQuery("select id from ByTenantId order by id", String.class)
                            .list())
                    .containsExactly("bob0", "bob1", "bob2");
            assertThat(session.find(ByTenantId.class, "bob1")).isNotNull();
        }
    }
}
