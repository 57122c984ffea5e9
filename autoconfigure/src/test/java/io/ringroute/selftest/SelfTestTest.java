package io.ringroute.selftest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.ringroute.PartitionKey;
import io.ringroute.Partitions;
import io.ringroute.internal.jpa.filter.TenantFilter;
import io.ringroute.internal.key.PrivateField;
import io.ringroute.internal.key.SetupException;
import io.ringroute.selftest.Clinic.Pet;
import io.ringroute.selftest.Clinic.Pets;
import io.ringroute.selftest.Clinic.Visit;
import io.ringroute.selftest.Clinic.Visits;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.spi.PersistenceUnitInfo;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.hibernate.jpa.HibernatePersistenceProvider;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Lazy;
import org.springframework.data.jdbc.core.JdbcAggregateOperations;
import org.springframework.data.jdbc.core.JdbcAggregateTemplate;
import org.springframework.data.jdbc.repository.support.JdbcRepositoryFactoryBean;
import org.springframework.data.jpa.repository.Query;
import org.springframework.data.jpa.repository.support.JpaRepositoryFactory;
import org.springframework.data.repository.NoRepositoryBean;
import org.springframework.data.repository.Repository;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;
import org.springframework.orm.jpa.LocalContainerEntityManagerFactoryBean;
import org.springframework.orm.jpa.SharedEntityManagerCreator;
import org.springframework.samples.petclinic.VisitService;

/** Whatever stands between the application and the shards, the tenant filter is in force or the start stops. */
class SelfTestTest {

    private static final String A = TestApp.keyOn(0, 0);
    private static final String N = TestApp.keyOn(0, 1);
    private static final String B = TestApp.keyOn(1, 0);
    private static final String NO_JPA =
            "org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration";

    private static List<SqlDatabase> shards;
    private static ConfigurableApplicationContext app;

    @NoRepositoryBean
    interface HandMade extends Repository<Visit, String> {
        @Query("select count(*) from Visit where :tenant is not null")
        long countOf(@PartitionKey String tenant);
    }

    static class SecondDatabase {

        @Bean(defaultCandidate = false)
        DataSource archive() {
            SqlDatabase database = newDatabase();
            database.direct().execute("insert into breed values ('pug'); insert into vaccine values ('rabies')");
            return database.direct().getDataSource();
        }

        @Bean(defaultCandidate = false)
        LocalContainerEntityManagerFactoryBean archiveUnit(@Qualifier("archive") DataSource archive) {
            return Clinic.unit(archive, Clinic.Breed.class);
        }

        @Bean(defaultCandidate = false)
        JdbcAggregateTemplate archiveTemplate(ApplicationContext context, @Qualifier("archive") DataSource archive) {
            return Clinic.template(context, archive);
        }

        @Bean
        HandMade handMade(EntityManagerFactory factory) {
            return new JpaRepositoryFactory(SharedEntityManagerCreator.createSharedEntityManager(factory))
                    .getRepository(HandMade.class);
        }
    }

    @BeforeAll
    static void start() {
        shards = Stream.generate(SelfTestTest::newDatabase).limit(3).toList();
        app = application(Clinic.Wrappers.class, Clinic.Repositories.class, SecondDatabase.class, VisitService.class)
                .start();
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    @BeforeEach
    void fill() {
        for (String table : List.of("visit", "pet")) {
            shards.forEach(shard -> shard.direct().update("delete from " + table));
            shards.get(0).direct().update("insert into " + table + " values ('a', ?), ('n', ?)", A, N);
            shards.get(1).direct().update("insert into " + table + " values ('b', ?)", B);
        }
    }

    private static SqlDatabase newDatabase() {
        SqlDatabase database = SqlDatabase.h2();
        for (String table : List.of("visit", "pet")) {
            database.direct().execute("create table " + table + " (id varchar primary key, tenant varchar)");
        }
        database.direct().execute("create table breed (id varchar); create table vaccine (id varchar)");
        return database;
    }

    private static TestApp application(Class<?>... parts) {
        return TestApp.of(Stream.concat(Stream.of(Clinic.class, Clinic.DataJdbc.class), Stream.of(parts))
                        .toArray(Class<?>[]::new))
                .sqlShards(shards)
                .with(
                        "spring.jpa.hibernate.ddl-auto=none",
                        "spring.data.jpa.repositories.enabled=false",
                        "spring.data.jdbc.repositories.enabled=false");
    }

    private static String refusal(TestApp application) {
        Throwable failure = catchThrowable(
                () -> application.with("logging.level.root=off").start().close());
        for (Throwable each = failure; each != null; each = each.getCause()) {
            if (each instanceof SetupException mistake) {
                return mistake.getMessage();
            }
        }
        throw new AssertionError("The start was not refused.", failure);
    }

    private static TestApp withoutJpa(Class<?> part) {
        return application(part)
                .sqlShards(List.of(newDatabase(), newDatabase(), newDatabase()))
                .with("spring.autoconfigure.exclude=" + NO_JPA);
    }

    private static List<String> idsOnFirstShard(String table) {
        return shards.get(0).direct().queryForList("select id from " + table, String.class);
    }

    @Test
    void jpaIsFilteredBehindADataSourceThatHidesWhatItWraps() {
        Visits visits = app.getBean(Visits.class);
        assertThat(visits.count()).isEqualTo(3);
        app.getBean(Partitions.class).run(A, visits::deleteAll);
        assertThat(idsOnFirstShard("visit")).containsExactly("n");
    }

    @Test
    void dataJdbcIsFilteredBehindProxies() {
        Pets pets = app.getBean(Pets.class);
        assertThat(pets.count()).isEqualTo(3);
        app.getBean(Partitions.class).run(A, pets::deleteAll);
        assertThat(idsOnFirstShard("pet")).containsExactly("n");
    }

    @Test
    void aSecondDatabaseServesEntitiesWithNoKeyAndRefusesOthers() {
        JdbcAggregateOperations archive = app.getBean("archiveTemplate", JdbcAggregateTemplate.class);
        app.getBean(Partitions.class).run(B, () -> {
            try (EntityManager entities =
                    app.getBean("archiveUnit", EntityManagerFactory.class).createEntityManager()) {
                assertThat(entities.find(Clinic.Breed.class, "pug")).isNotNull();
            }
            archive.insertAll(List.of(new Clinic.Vaccine("tetanus")));
            assertThat(archive.count(Clinic.Vaccine.class)).isEqualTo(2);
        });
        assertThatThrownBy(() -> archive.findAll(Pet.class))
                .hasMessageContainingAll("archiveTemplate", "Pet has a @PartitionKey");
        assertThatThrownBy(() -> archive.deleteAll(List.of(new Pet("a", A)))).hasMessageContaining("not routed");
    }

    @Test
    void aKeyParameterCountsInAnyPackageAndOnARepositoryMadeByHand() {
        long count = app.getBean(VisitService.class).as(A, app.getBean(Visits.class)::count);
        assertThat(count).isEqualTo(1);
        assertThat(app.getBean(HandMade.class).countOf(N)).isEqualTo(1);
    }

    static class KeyedElsewhere {
        @Bean(defaultCandidate = false)
        @Lazy
        LocalContainerEntityManagerFactoryBean replica() {
            return Clinic.unit(newDatabase().direct().getDataSource(), Visit.class);
        }
    }

    @Test
    void anUnroutedFactoryWithAKeyedEntityStopsTheStart() {
        assertThat(refusal(withoutJpa(KeyedElsewhere.class))).contains("'replica' is not routed", "Visit");
    }

    /** Loses the settings by which Ringroute enters Hibernate, as a release that no longer read them would. */
    static class DeafHibernate {
        @Bean
        LocalContainerEntityManagerFactoryBean entityManagerFactory(DataSource source) {
            LocalContainerEntityManagerFactoryBean unit = Clinic.unit(source, Visit.class);
            unit.setPersistenceProvider(new DeafProvider());
            return unit;
        }
    }

    static class DeafProvider extends HibernatePersistenceProvider {
        @Override
        public EntityManagerFactory createContainerEntityManagerFactory(PersistenceUnitInfo info, Map<?, ?> given) {
            Map<Object, Object> settings = new HashMap<>(given);
            settings.entrySet()
                    .removeIf(each ->
                            (each.getKey() + " " + each.getValue()).contains(TenantFilter.class.getPackageName()));
            return super.createContainerEntityManagerFactory(info, settings);
        }
    }

    @Test
    void aHibernateThatDoesNotApplyTheFilterStopsTheStart() {
        assertThat(refusal(withoutJpa(DeafHibernate.class))).contains("self-test", "select of Visit is not limited");
    }

    static class OwnStrategy {
        @Bean(defaultCandidate = false)
        @Lazy
        JdbcAggregateTemplate own(ApplicationContext context, DataSource source) {
            return Clinic.template(context, source);
        }
    }

    @Test
    void aLazyTemplateThatBypassesRoutingStopsTheStart() {
        assertThat(refusal(withoutJpa(OwnStrategy.class))).contains("'own'", "no bean");
    }

    static class LazyRepositoryElsewhere {
        @Bean
        @Lazy
        JdbcRepositoryFactoryBean<Pets, Pet, String> pets(ApplicationContext context) {
            JdbcRepositoryFactoryBean<Pets, Pet, String> factory = new JdbcRepositoryFactoryBean<>(Pets.class);
            factory.setJdbcAggregateOperations(
                    Clinic.template(context, newDatabase().direct().getDataSource()));
            factory.setLazyInit(true);
            return factory;
        }
    }

    @Test
    void aLazyRepositoryOfAKeyedEntityInAnotherDatabaseStopsTheStart() {
        assertThat(refusal(withoutJpa(LazyRepositoryElsewhere.class))).contains("repository Pets is not routed");
    }

    static class PoolOverTheShards {
        @Bean
        LocalContainerEntityManagerFactoryBean entityManagerFactory(DataSource source) throws SQLException {
            return Clinic.unit(new SingleConnectionDataSource(source.getConnection(), true), Visit.class);
        }
    }

    @Test
    void aWrapperThatKeepsRoutedConnectionsStopsTheStart() {
        assertThat(refusal(withoutJpa(PoolOverTheShards.class)))
                .contains("SingleConnectionDataSource keeps the connections");
    }

    @Test
    void aPrivateFieldThatIsGoneOrOfAnotherTypeIsRefused() {
        assertThatThrownBy(() -> PrivateField.of(JdbcAggregateTemplate.class, "gone", Object.class))
                .isInstanceOf(SetupException.class)
                .hasMessageContaining("JdbcAggregateTemplate.gone");
        assertThatThrownBy(() -> PrivateField.of(JdbcAggregateTemplate.class, "converter", String.class))
                .isInstanceOf(SetupException.class);
    }
}
