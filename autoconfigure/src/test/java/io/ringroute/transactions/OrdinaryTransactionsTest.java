package io.ringroute.transactions;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.ringroute.CrossShardException;
import io.ringroute.PartitionKey;
import io.ringroute.Partitions;
import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.commit.Coordinator;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import io.ringroute.testing.TestOn;
import jakarta.persistence.CascadeType;
import jakarta.persistence.ElementCollection;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.FetchType;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import jakarta.persistence.OneToMany;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.IntBinaryOperator;
import java.util.stream.Stream;
import org.hibernate.annotations.SQLInsert;
import org.hibernate.jdbc.Expectation;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.data.jdbc.autoconfigure.DataJdbcRepositoriesAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.domain.Example;
import org.springframework.data.domain.ExampleMatcher;
import org.springframework.data.domain.PageRequest;
import org.springframework.data.domain.ScrollPosition;
import org.springframework.data.domain.Sort;
import org.springframework.data.domain.Window;
import org.springframework.data.jpa.repository.JpaRepository;
import org.springframework.data.jpa.repository.JpaSpecificationExecutor;
import org.springframework.data.jpa.repository.Modifying;
import org.springframework.data.jpa.repository.NativeQuery;
import org.springframework.data.jpa.repository.Query;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.orm.jpa.SharedEntityManagerCreator;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionTemplate;

/** An application's transactions through JPA: home tables beside a tenant's, and calls that give no key. */
@ParameterizedClass
@ValueSource(strings = {"postgres", "mariadb"})
class OrdinaryTransactionsTest {

    private static final String A = TestApp.keyOn(0, 0);
    private static final String B = TestApp.keyOn(1, 0);
    private static final String C = TestApp.keyOn(2, 0);

    @Entity(name = "Login")
    static class Login {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        Long id;

        String email;

        @ElementCollection
        Set<String> roles = new HashSet<>();

        @OneToMany(cascade = CascadeType.ALL)
        List<Device> devices = new ArrayList<>();
    }

    /** Nothing in the text of its insert says where it belongs. */
    @Entity(name = "Device")
    @SQLInsert(sql = "call register(?)", verify = Expectation.None.class)
    static class Device {
        @Id
        @GeneratedValue(strategy = GenerationType.SEQUENCE)
        Long id;
    }

    @Entity(name = "Project")
    static class Project {
        @Id
        String id;

        @PartitionKey
        String tenant;

        int budget;

        @OneToMany(mappedBy = "project", cascade = CascadeType.ALL)
        List<Task> tasks = new ArrayList<>();

        int budget() {
            return budget;
        }
    }

    @Entity(name = "Task")
    static class Task {
        @Id
        String id;

        int hours;

        @ManyToOne(fetch = FetchType.LAZY)
        Project project;

        @ElementCollection
        Set<String> labels = new HashSet<>();
    }

    @Entity(name = "Receipt")
    static class Receipt {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        Long id;

        @PartitionKey
        String tenant;
    }

    interface Logins extends JpaRepository<Login, Long> {
        Optional<Login> findByEmail(String email);
    }

    interface Tasks extends JpaRepository<Task, String> {
        @NativeQuery("select * from task order by id desc")
        List<Task> writtenOut();
    }

    interface Projects extends JpaRepository<Project, String>, JpaSpecificationExecutor<Project> {
        List<Project> findByTenant(String tenant);

        Optional<Project> findFirstByOrderByBudgetDesc();

        Project findByBudget(int budget);

        Stream<Project> streamByOrderById();

        Window<Project> findTop2ByOrderById(ScrollPosition position);

        long deleteByBudget(int budget);

        @Query("select sum(p.budget) from Project p")
        long total();

        @Modifying
        @Query("update Project p set p.budget = 0 where p.budget >= :least")
        int cut(int least);
    }

    @EnableAutoConfiguration(exclude = DataJdbcRepositoriesAutoConfiguration.class)
    @EnableJpaRepositories(considerNestedRepositories = true)
    static class App {}

    private static List<SqlDatabase> shards;
    private static ConfigurableApplicationContext app;
    private static Logins logins;
    private static Projects projects;
    private static Tasks tasks;

    OrdinaryTransactionsTest(String product) {}

    @BeforeParameterizedClassInvocation
    static void start(String product) {
        shards = Stream.generate(() -> SqlDatabase.of(product)).limit(3).toList();
        app = TestApp.of(App.class)
                .sqlShards(shards)
                .with(
                        "spring.jpa.hibernate.ddl-auto=create",
                        "spring.jpa.properties.hibernate.jdbc.batch_size=10",
                        "spring.jpa.properties.hibernate.default_batch_fetch_size=10",
                        "spring.datasource.hikari.maximum-pool-size=2",
                        "spring.data.mongodb.repositories.type=none")
                .start();
        String register = product.equals("postgres")
                ? "create procedure register(given bigint) language sql as 'insert into device values (given)'"
                : "create procedure register(given bigint) insert into device values (given)";
        shards.forEach(shard -> shard.direct().execute(register));
        logins = app.getBean(Logins.class);
        projects = app.getBean(Projects.class);
        tasks = app.getBean(Tasks.class);
    }

    @AfterParameterizedClassInvocation
    static void stop() {
        if (app != null) {
            app.close();
        }
    }

    @BeforeEach
    void fill() {
        shards.forEach(shard -> shard.direct()
                .batchUpdate(
                        Stream.of("login_roles", "login_devices", "device", "login", "task_labels", "task", "project")
                                .map(table -> "delete from " + table)
                                .toArray(String[]::new)));
        projects.saveAll(List.of(project("a", A, 1), project("b", B, 2), project("c", C, 3)));
    }

    private static Project project(String id, String tenant, int budget) {
        Project project = new Project();
        project.id = id;
        project.tenant = tenant;
        project.budget = budget;
        Task task = new Task();
        task.id = id;
        task.project = project;
        task.labels.add(id);
        project.tasks.add(task);
        return project;
    }

    private static Login login(String email) {
        Login login = new Login();
        login.email = email;
        login.roles.add("owner");
        return login;
    }

    private static void transaction(Consumer<TransactionTemplate> settings, Runnable work) {
        TransactionTemplate template = new TransactionTemplate(app.getBean(PlatformTransactionManager.class));
        settings.accept(template);
        template.executeWithoutResult(status -> work.run());
    }

    private static void write(Runnable work) {
        transaction(template -> {}, work);
    }

    /** Each shard's values, asked directly. */
    private static String stored(String sql) {
        return shards.stream()
                .map(shard -> shard.direct().queryForList(sql + " order by 1", String.class))
                .toList()
                .toString();
    }

    private static long twoPhaseCommits() {
        return app.getBean(Coordinator.class).commits();
    }

    @TestOn("postgres")
    void aMergeWithNoKeyRunsWhereItsRowsAre() {
        String sql = "merge into project p using (select id, tenant from project where budget >= ?) big"
                + " on p.id = big.id and p.tenant = big.tenant and case when p.budget < ? then true end"
                + " when matched then update set budget = p.budget + ?";
        IntBinaryOperator raise = (least, below) ->
                app.getBean(JdbcClient.class).sql(sql).params(least, below, 10).update();

        write(() -> assertThat(raise.applyAsInt(50, 60)).isZero());
        write(() -> assertThat(raise.applyAsInt(3, 4)).isOne());
        write(() -> {
            projects.saveAndFlush(project("b2", B, 4));
            assertThat(raise.applyAsInt(2, 5)).isEqualTo(2);
        });
        assertThatThrownBy(() -> write(() -> assertThat(raise.applyAsInt(1, 13)).isEqualTo(2)))
                .isInstanceOf(CrossShardException.class);
        assertThat(stored("select budget from project")).isEqualTo("[[1], [12, 14], [13]]");
    }

    /** Hibernate sends every waiting insert ahead of one that has an identity column. */
    @Test
    void anIdentityInsertSendsWaitingRowsToTheirOwnShards() {
        EntityManager entities =
                SharedEntityManagerCreator.createSharedEntityManager(app.getBean(EntityManagerFactory.class));
        write(() -> {
            projects.save(project("b2", B, 4));
            logins.save(login("first"));
        });
        write(() -> {
            entities.persist(new Device());
            Receipt receipt = new Receipt();
            receipt.tenant = C;
            entities.persist(receipt);
            entities.persist(project("c2", C, 5));
            entities.persist(new Device());
            entities.persist(login("second"));
        });

        assertThat(stored("select id from project")).isEqualTo("[[a], [b, b2], [c, c2]]");
        assertThat(stored("select id from task")).isEqualTo("[[a], [b, b2], [c, c2]]");
        assertThat(stored("select tenant from receipt")).isEqualTo("[[], [], [" + C + "]]");
        assertThat(stored("select email from login")).isEqualTo("[[first, second], [], []]");
        assertThat(stored("select count(*) from device")).isEqualTo("[[2], [0], [0]]");
    }

    @Test
    void signUpWritesHomeAndTenantInEitherOrder() {
        write(() -> {
            Login login = logins.save(login("first"));
            projects.save(project("b2", B, 4));
            login.devices.add(new Device());
        });
        app.getBean(Partitions.class)
                .run(
                        C,
                        () -> write(() -> {
                            projects.findByTenant(C).get(0).budget = 30;
                            logins.save(login("second"));
                            Login first = logins.findByEmail("first").orElseThrow();
                            first.roles.add("guest");
                            first.devices.add(new Device());
                            app.getBean(JdbcClient.class)
                                    .sql("insert into login (email) values ('third')")
                                    .update();
                            first.email = "renamed";
                            projects.save(project("c2", C, 5));
                        }));
        assertThat(stored("select email from login")).isEqualTo("[[renamed, second, third], [], []]");
        assertThat(stored("select roles from login_roles")).isEqualTo("[[guest, owner, owner], [], []]");
        assertThat(stored("select count(*) from device")).isEqualTo("[[2], [0], [0]]");
        assertThat(stored("select budget from project")).isEqualTo("[[1], [2, 4], [5, 30]]");

        write(() -> {
            projects.deleteById("b2");
            logins.deleteAll();
        });
        assertThat(stored("select id from task")).isEqualTo("[[a], [b], [c, c2]]");
        assertThat(stored("select count(*) from device")).isEqualTo("[[0], [0], [0]]");
    }

    @Test
    void aFailedSignUpLeavesNothing() {
        assertThatThrownBy(() -> write(() -> {
                    logins.save(login("first"));
                    projects.saveAndFlush(project("b2", B, 4));
                    projects.save(project("c2", C, 5));
                }))
                .isInstanceOf(CrossShardException.class);
        assertThat(stored("select email from login")).isEqualTo("[[], [], []]");
        assertThat(stored("select id from project")).isEqualTo("[[a], [b], [c]]");
    }

    @Test
    void aTransactionThatTheApplicationBeginsDoesTheSame() {
        try (EntityManager entities = app.getBean(EntityManagerFactory.class).createEntityManager()) {
            entities.getTransaction().begin();
            Login login = login("first");
            entities.persist(login);
            entities.persist(project("b2", B, 4));
            login.email = "renamed";
            assertThat(entities.createQuery("from Project where tenant = :tenant", Project.class)
                            .setParameter("tenant", B)
                            .getResultList())
                    .hasSize(2);
            assertThat(entities.createQuery("select id from Project order by id", String.class)
                            .getResultList())
                    .containsExactly("a", "b", "b2", "c");
            entities.getTransaction().commit();
        }
        assertThat(stored("select email from login")).isEqualTo("[[renamed], [], []]");
        assertThat(stored("select id from project")).isEqualTo("[[a], [b, b2], [c]]");
    }

    @Test
    void keylessReadsSeeTheTransactionsWritesAndEveryShard() {
        logins.save(login("first"));
        long before = twoPhaseCommits();
        write(() -> {
            assertThat(logins.findByEmail("first")).isPresent();
            Project added = projects.save(project("b2", B, 4));
            List<Project> all = projects.findAll(Sort.by("budget"));
            assertThat(all).map(each -> each.id).containsExactly("a", "b", "c", "b2");
            assertThat(all.get(3)).isSameAs(added);
            assertThat(all)
                    .flatMap(each -> each.tasks)
                    .flatMap(task -> task.labels)
                    .containsExactly("a", "b", "c", "b2");
            assertThat(app.getBean(JdbcClient.class)
                            .sql("select sum(budget) from project")
                            .query(Long.class)
                            .single())
                    .isEqualTo(10);
            added.budget = 10;
            assertThat(projects.total()).isEqualTo(16);
            assertThat(projects.count()).isEqualTo(4);
            assertThat(projects.findAll(PageRequest.of(1, 3, Sort.by("id")))).containsExactly(all.get(2));
            assertThat(projects.findFirstByOrderByBudgetDesc()).containsSame(added);
            assertThat(projects.findByBudget(3)).isSameAs(all.get(2));
            assertThat(projects.findById("c")).containsSame(all.get(2));
            assertThat(projects.existsById("a")).isTrue();
            assertThat(projects.findAllById(List.of("a", "b2", "none"))).containsOnly(all.get(0), added);
            assertThat(projects.findAll((root, query, builder) -> builder.gt(root.get("budget"), 2)))
                    .hasSize(2);
            assertThat(projects.exists(Example.of(
                            project("c", null, 0), ExampleMatcher.matching().withIgnorePaths("budget"))))
                    .isTrue();
            Window<Project> window = projects.findTop2ByOrderById(ScrollPosition.keyset());
            assertThat(projects.findTop2ByOrderById(window.positionAt(1))).containsExactly(added, all.get(2));
            try (Stream<Project> stream = projects.streamByOrderById()) {
                assertThat(stream.map(each -> each.id)).containsExactly("a", "b", "b2", "c");
            }
        });
        assertThat(stored("select budget from project")).isEqualTo("[[1], [2, 10], [3]]");
        assertThat(twoPhaseCommits()).isEqualTo(before);
    }

    @Test
    void aChangeOfAnotherShardsEntityFailsAndAnUnboundTransactionTakesItsShard() {
        List<Runnable> changes = List.of(
                () -> projects.findAll(Sort.by("id").descending()).get(0).budget++,
                () -> projects.findById("c").orElseThrow().budget++,
                () -> projects.findByBudget(3).tasks.get(0).hours++,
                () -> tasks.findAll(Sort.by("id").descending()).get(0).hours++,
                () -> tasks.findAll(Sort.by("id").descending()).get(0).labels.add("late"),
                () -> tasks.writtenOut().get(0).hours++);
        for (Runnable change : changes) {
            assertThatThrownBy(() -> write(() -> {
                        projects.save(project("b2", B, 4));
                        change.run();
                    }))
                    .isInstanceOf(CrossShardException.class);
        }
        assertThat(stored("select budget from project")).isEqualTo("[[1], [2], [3]]");
        List.of(5, 4, 3, 2, 1, 0).forEach(index -> write(changes.get(index)));
        assertThat(stored("select budget from project")).isEqualTo("[[1], [2], [5]]");
        assertThat(stored("select hours from task")).isEqualTo("[[0], [0], [3]]");
        assertThat(stored("select labels from task_labels")).isEqualTo("[[a], [b], [c, late]]");
        assertThatThrownBy(() -> write(() -> projects.findAll().forEach(each -> each.budget++)))
                .isInstanceOf(CrossShardException.class);
    }

    @Test
    void lazyReferencesLoadFromTheirOwnShardAndBindNothing() {
        write(() -> {
            assertThat(tasks.findAll(Sort.by("id")))
                    .map(task -> task.project.budget())
                    .containsExactly(1, 2, 3);
            projects.save(project("b2", B, 4));
        });
        assertThat(stored("select id from project")).isEqualTo("[[a], [b, b2], [c]]");
    }

    @Test
    void aReadOnlyTransactionVisitsAnyShard() {
        transaction(template -> template.setReadOnly(true), () -> {
            assertThat(projects.existsById("a")).isTrue();
            Task task = tasks.findById("b").orElseThrow();
            Project richest = projects.findFirstByOrderByBudgetDesc().orElseThrow();
            assertThat(projects.findByTenant(A)).hasSize(1);
            assertThat(logins.count()).isZero();
            assertThat(task.labels).containsExactly("b");
            assertThat(task.project.budget()).isEqualTo(2);
            assertThat(richest.tasks).map(each -> each.id).containsExactly("c");
            assertThat(projects.findAll()).hasSize(3).contains(richest);
        });
    }

    @Test
    void aKeylessWriteRunsIfItsRowsAreOnOneShard() {
        long before = twoPhaseCommits();
        write(() -> assertThat(projects.cut(3)).isOne());
        assertThatThrownBy(() -> write(() -> projects.cut(1))).isInstanceOf(CrossShardException.class);
        assertThatThrownBy(() -> write(projects::deleteAll)).isInstanceOf(CrossShardException.class);
        assertThat(stored("select budget from project")).isEqualTo("[[1], [2], [0]]");
        write(() -> assertThat(projects.deleteByBudget(1)).isOne());
        write(() -> assertThat(projects.deleteByBudget(0)).isOne());
        write(projects::deleteAll);
        assertThat(stored("select id from task")).isEqualTo("[[], [], []]");
        assertThat(twoPhaseCommits()).isEqualTo(before);
    }

    @Test
    void aLevelThatWasAskedForIsNotWeakened() {
        for (boolean readOnly : List.of(false, true)) {
            Consumer<TransactionTemplate> strict = template -> {
                template.setIsolationLevel(TransactionDefinition.ISOLATION_REPEATABLE_READ);
                template.setReadOnly(readOnly);
            };
            assertThatThrownBy(() -> transaction(strict, projects::count))
                    .isInstanceOf(RoutingException.class)
                    .hasMessageContaining("READ_COMMITTED");
            assertThatThrownBy(() -> transaction(strict, () -> {
                        projects.findByTenant(B);
                        projects.findById("c");
                    }))
                    .isInstanceOf(CrossShardException.class);
        }
        transaction(template -> template.setIsolationLevel(TransactionDefinition.ISOLATION_SERIALIZABLE), () -> {
            logins.save(login("first"));
            projects.save(project("b2", B, 4));
        });
        assertThat(stored("select email from login")).isEqualTo("[[first], [], []]");
    }
}
