package io.ringroute.sql;

import static org.assertj.core.api.Assertions.catchThrowable;

import io.ringroute.Partitions;
import io.ringroute.internal.key.SetupException;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.orm.jpa.SharedEntityManagerCreator;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** A running application, with short ways to its beans. */
record SqlApp(ConfigurableApplicationContext context) implements AutoCloseable {

    static final String A = TestApp.keyOn(0, 0);
    static final String B = TestApp.keyOn(1, 0);
    static final String C = TestApp.keyOn(2, 0);
    static final String NO_JPA =
            "spring.autoconfigure.exclude=org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration,"
                    + "org.springframework.boot.data.jpa.autoconfigure.DataJpaRepositoriesAutoConfiguration,"
                    + "org.springframework.boot.mongodb.autoconfigure.MongoAutoConfiguration";

    static SqlApp start(TestApp app) {
        return new SqlApp(app.start());
    }

    static List<SqlDatabase> three(Supplier<SqlDatabase> database) {
        return Stream.generate(database).limit(3).toList();
    }

    static SqlDatabase newDatabase(String product) {
        return SqlDatabase.of(product);
    }

    /** The rows that each database holds, asked directly. */
    static List<Integer> counts(List<SqlDatabase> shards, String from) {
        return shards.stream()
                .map(shard -> shard.direct().queryForObject("select count(*) from " + from, Integer.class))
                .toList();
    }

    /** The message of the set-up mistake that stops the start. */
    static String refusal(TestApp app) {
        Throwable failure = catchThrowable(() ->
                app.with("logging.level.org.springframework.boot=off").start().close());
        for (Throwable each = failure; each != null; each = each.getCause()) {
            if (each instanceof SetupException mistake) {
                return mistake.getMessage();
            }
        }
        throw new AssertionError("The start was not refused as a set-up mistake.", failure);
    }

    <T> T bean(Class<T> type) {
        return context.getBean(type);
    }

    Partitions partitions() {
        return bean(Partitions.class);
    }

    JdbcTemplate jdbc() {
        return bean(JdbcTemplate.class);
    }

    int update(String key, String sql, Object... arguments) {
        return partitions().call(key, () -> jdbc().update(sql, arguments));
    }

    <T> T query(String key, String sql, Class<T> type) {
        return partitions().call(key, () -> jdbc().queryForObject(sql, type));
    }

    EntityManager entities() {
        return SharedEntityManagerCreator.createSharedEntityManager(bean(EntityManagerFactory.class));
    }

    TransactionTemplate transaction(int propagation) {
        TransactionTemplate template = new TransactionTemplate(bean(PlatformTransactionManager.class));
        template.setPropagationBehavior(propagation);
        return template;
    }

    void inTransaction(Runnable work) {
        transaction(TransactionTemplate.PROPAGATION_REQUIRED).executeWithoutResult(status -> work.run());
    }

    void inNewTransaction(Runnable work) {
        transaction(TransactionTemplate.PROPAGATION_REQUIRES_NEW).executeWithoutResult(status -> work.run());
    }

    @Override
    public void close() {
        context.close();
    }
}
