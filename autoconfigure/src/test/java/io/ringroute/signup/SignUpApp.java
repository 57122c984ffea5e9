package io.ringroute.signup;

import io.ringroute.PartitionKey;
import io.ringroute.PartitionResolver;
import io.ringroute.internal.jdbc.commit.Coordinator;
import io.ringroute.internal.jdbc.commit.Resolver;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.FetchType;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.GenerationType;
import jakarta.persistence.Id;
import jakarta.persistence.ManyToOne;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.hibernate.exception.ConstraintViolationException;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.data.mongodb.autoconfigure.DataMongoAutoConfiguration;
import org.springframework.boot.mongodb.autoconfigure.MongoAutoConfiguration;
import org.springframework.dao.DataIntegrityViolationException;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.data.repository.Repository;
import org.springframework.test.util.ReflectionTestUtils;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * The application of {@code CommitChaosTest}. Each row that a call writes has the call's token. A call can be told to
 * stop at a step of its two-phase commit, where it waits to be killed or released.
 */
@EnableAutoConfiguration(exclude = {MongoAutoConfiguration.class, DataMongoAutoConfiguration.class})
@EnableJpaRepositories(considerNestedRepositories = true)
public class SignUpApp {

    /** The answer to a sign-up whose e-mail is in use. */
    public static final String TAKEN = "taken";

    /** In place of a step, or of a shard's name. */
    public static final String NONE = "none";

    /** A reference table. */
    @Entity(name = "Plan")
    static class Plan {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        Long id;

        String token;
        String note;
    }

    @Entity(name = "Tenant")
    static class Tenant {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        @PartitionKey
        Long id;

        String token;

        @ManyToOne(fetch = FetchType.LAZY)
        Plan plan;
    }

    @Entity(name = "Account")
    static class Account {
        @Id
        @GeneratedValue
        Long id;

        String token;
        String email;

        @ManyToOne(fetch = FetchType.LAZY)
        @PartitionKey
        Tenant tenant;
    }

    /** A home table. */
    @Entity(name = "Mail")
    static class Mail {
        @Id
        @GeneratedValue(strategy = GenerationType.IDENTITY)
        Long id;

        String token;
    }

    interface Accounts extends Repository<Account, Long> {
        Optional<Account> findByEmail(String email);

        long count();
    }

    private record Trap(String token, String step) {}

    @SuppressWarnings("ThreadLocalUsage") // There is one application in a JVM.
    private final ThreadLocal<Trap> trap = new ThreadLocal<>();

    private final Set<String> stopped = ConcurrentHashMap.newKeySet();
    private final EntityManager entities;
    private final Accounts accounts;
    private final TransactionTemplate transactions;
    private final PartitionResolver ring;
    private final Resolver recovery;
    private volatile CompletableFuture<Void> release = CompletableFuture.completedFuture(null);

    SignUpApp(
            EntityManager entities,
            Accounts accounts,
            TransactionTemplate transactions,
            PartitionResolver ring,
            Resolver recovery,
            Coordinator coordinator) {
        this.entities = entities;
        this.accounts = accounts;
        this.transactions = transactions;
        this.ring = ring;
        this.recovery = recovery;
        coordinator.watch(this::stopIfTrapped);
    }

    /** Takes the server's words for an identity column. */
    public static List<String> schema(String identity) {
        String columns = " (id bigint " + identity + " primary key, token varchar(40) not null";
        return List.of(
                "create table plan" + columns + ", note varchar(40))",
                "create table tenant" + columns + ", plan_id bigint not null references plan (id))",
                "create sequence account_seq increment by 50",
                "create table account (id bigint primary key, token varchar(40) not null,"
                        + " email varchar(40) not null unique, tenant_id bigint not null references tenant (id))",
                "create table mail" + columns + ")");
    }

    public Object obey(String[] words) {
        return switch (words[0]) {
            case "seed" -> commit(() -> addPlan(words[1]));
            case "signup" -> commit(() -> signUp(words[1], words[2], words[3], words[4]));
            case "plan" -> commit(() -> changePlans(words[1], words[2]));
            case "login" ->
                accounts.findByEmail(words[1]).map(account -> account.token).orElse(NONE);
            case "count" -> accounts.count();
            case "pause" -> pause();
            case "stopped" -> String.join(" ", stopped);
            case "release" -> {
                release.complete(null);
                yield 1;
            }
            default -> throw new IllegalArgumentException(words[0]);
        };
    }

    /** Until "release", trapped calls stop. So does the resolver, which would finish their commits within two seconds. */
    private int pause() {
        CompletableFuture<Void> paused = new CompletableFuture<>();
        CompletableFuture<Void> until = new CompletableFuture<>();
        release = until;
        stopped.clear();
        ((Executor) ReflectionTestUtils.getField(recovery, "thread")).execute(() -> {
            paused.complete(null);
            until.join();
        });
        paused.join();
        return 1;
    }

    private Object commit(Supplier<Long> work) {
        try {
            return transactions.execute(status -> work.get());
        } catch (DataIntegrityViolationException | ConstraintViolationException failure) {
            return TAKEN;
        } finally {
            trap.remove();
        }
    }

    /** Stops at the step, unless a shard is named and the new tenant is on another. */
    private long signUp(String token, String email, String step, String shard) {
        Tenant tenant = new Tenant();
        tenant.token = token;
        tenant.plan = entities.find(Plan.class, 1L);
        entities.persist(tenant);
        Account account = new Account();
        account.token = token;
        account.email = email;
        account.tenant = tenant;
        entities.persist(account);
        Mail mail = new Mail();
        mail.token = token;
        entities.persist(mail);
        if (shard.equals(NONE) || shard.equals(ring.resolveForCreate(tenant.id))) {
            trap.set(new Trap(token, step));
        }
        return tenant.id;
    }

    private long addPlan(String token) {
        Plan plan = new Plan();
        plan.token = token;
        entities.persist(plan);
        return plan.id;
    }

    /** Adds a plan, and changes the one that no tenant has. */
    private long changePlans(String token, String step) {
        entities.find(Plan.class, 2L).note = token;
        trap.set(new Trap(token, step));
        return addPlan(token);
    }

    private void stopIfTrapped(Coordinator.Step step) {
        Trap set = trap.get();
        if (set != null && set.step.equals(step.name())) {
            trap.remove();
            stopped.add(set.token);
            release.join();
        }
    }
}
