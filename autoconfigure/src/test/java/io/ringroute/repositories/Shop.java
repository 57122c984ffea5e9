package io.ringroute.repositories;

import io.ringroute.PartitionResolver;
import io.ringroute.Partitions;
import io.ringroute.repositories.jdbc.JdbcPurchases;
import io.ringroute.repositories.jpa.JpaPurchases;
import io.ringroute.testing.MariaDb;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.jdbc.repository.config.EnableJdbcRepositories;
import org.springframework.data.jpa.repository.config.EnableJpaRepositories;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** A running application over its own databases. */
record Shop(ConfigurableApplicationContext context, List<SqlDatabase> databases) implements AutoCloseable {

    @EnableAutoConfiguration
    @EnableJpaRepositories(basePackageClasses = JpaPurchases.class)
    static class WithJpa {}

    @EnableAutoConfiguration
    @EnableJdbcRepositories(basePackageClasses = JdbcPurchases.class)
    static class WithJdbc {}

    enum Module {
        JPA,
        JDBC;

        TestApp app(Class<?>... more) {
            Class<?> main = this == JPA ? WithJpa.class : WithJdbc.class;
            TestApp app =
                    TestApp.of(Stream.concat(Stream.of(main), Stream.of(more)).toArray(Class<?>[]::new));
            return configure(app);
        }

        TestApp configure(TestApp app) {
            app.with(
                    "spring.jpa.hibernate.ddl-auto=none",
                    "spring.datasource.hikari.maximum-pool-size=3",
                    "spring.data.mongodb.repositories.type=none");
            String boot = "org.springframework.boot.";
            return app.with("spring.autoconfigure.exclude=" + boot + "mongodb.autoconfigure.MongoAutoConfiguration,"
                    + boot + "data.mongodb.autoconfigure.DataMongoAutoConfiguration," + boot
                    + (this == JPA
                            ? "data.jdbc.autoconfigure.DataJdbcRepositoriesAutoConfiguration"
                            : "hibernate.autoconfigure.HibernateJpaAutoConfiguration," + boot
                                    + "data.jpa.autoconfigure.DataJpaRepositoriesAutoConfiguration"));
        }
    }

    enum Server {
        H2,
        POSTGRES,
        MARIADB;

        SqlDatabase empty() {
            return switch (this) {
                case H2 -> SqlDatabase.h2();
                case POSTGRES -> Postgres.shared().newDatabase();
                case MARIADB -> MariaDb.shared().newDatabase("utf8mb4_general_ci");
            };
        }

        SqlDatabase withSchema() {
            return withSchema(empty());
        }

        SqlDatabase withSchema(SqlDatabase database) {
            String key = this == MARIADB ? "varchar(80) collate utf8mb4_nopad_bin" : "varchar(80)";
            String status = this == POSTGRES ? "varchar(10)" : "enum('OPEN', 'BILLED', 'CLOSED')";
            List.of(
                            "create table purchase (id varchar(40) primary key, tenant " + key
                                    + " not null, name varchar(40),"
                                    + " amount int check (amount >= 0), receipt uuid, placed date, status " + status
                                    + ")",
                            "create table purchase_line (purchase varchar(40) references purchase (id), sku varchar(60))",
                            "create table note (id varchar(40) primary key, purchase_id varchar(40) references purchase (id))",
                            "create table country (id varchar(40) primary key)")
                    .forEach(database.direct()::execute);
            return database;
        }
    }

    static Shop sharded(TestApp app, Server server, int shards) {
        List<SqlDatabase> databases =
                Stream.generate(server::withSchema).limit(shards).toList();
        return new Shop(app.sqlShards(databases).start(), databases);
    }

    /** The same application on one database, with Ringroute turned off. */
    static Shop plain(Module module, Server server) {
        SqlDatabase database = server.withSchema();
        return new Shop(
                module.app()
                        .with("ringroute.enabled=false")
                        .dataSource(database)
                        .start(),
                List.of(database));
    }

    Purchases purchases() {
        return context.getBean(Purchases.class);
    }

    Partitions partitions() {
        return context.getBean(Partitions.class);
    }

    <T> T inTransaction(boolean readOnly, Supplier<T> work) {
        TransactionTemplate template = new TransactionTemplate(context.getBean(PlatformTransactionManager.class));
        template.setReadOnly(readOnly);
        return template.execute(status -> work.get());
    }

    /** Each purchase and line in one database, read without the application. */
    List<String> rowsOn(int shard) {
        return databases
                .get(shard)
                .direct()
                .query(
                        "select id, tenant, name, amount, sku from purchase left join purchase_line on purchase = id",
                        (row, number) -> row.getString(1) + "/" + row.getString(2) + "/" + row.getString(3) + "/"
                                + row.getString(4) + "/" + row.getString(5));
    }

    List<String> rows() {
        return IntStream.range(0, databases.size())
                .mapToObj(this::rowsOn)
                .flatMap(List::stream)
                .sorted()
                .toList();
    }

    /** The rows that lie on another shard than the ring gives their key. */
    List<String> misplaced() {
        PartitionResolver ring = context.getBean(PartitionResolver.class);
        return IntStream.range(0, databases.size())
                .boxed()
                .flatMap(shard -> rowsOn(shard).stream()
                        .filter(row ->
                                !ring.resolveForCreate(row.split("/", -1)[1]).equals("s" + shard)))
                .toList();
    }

    void clear() {
        databases.forEach(database -> database.direct()
                .batchUpdate(
                        "delete from note",
                        "delete from purchase_line",
                        "delete from purchase",
                        "delete from country"));
    }

    @Override
    public void close() {
        context.close();
    }
}
