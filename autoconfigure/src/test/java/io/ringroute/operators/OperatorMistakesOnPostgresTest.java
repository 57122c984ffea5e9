package io.ringroute.operators;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.jdbc.tables.SqlTables;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.placement.Store;
import io.ringroute.testing.Postgres;
import io.ringroute.testing.ServerProcess;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

class OperatorMistakesOnPostgresTest extends OperatorMistakesContract<OperatorMistakesOnPostgresTest.Sql> {

    private static final List<String> TABLES =
            List.of("ringroute_topology", "ringroute_instances", "note", "line", "colour");

    record Sql(SqlDatabase address, JdbcTemplate jdbc) implements Database {

        @Override
        public void insert(String tenant) {
            jdbc.update("insert into note values (?, ?)", tenant, tenant);
        }

        @Override
        public void write(String id, String tenant, String body) {
            jdbc.update(
                    "insert into note values (?, ?, ?) on conflict (id) do update set body = excluded.body",
                    id,
                    tenant,
                    body);
        }

        @Override
        public void addLine(String id) {
            jdbc.update("insert into line values (?)", id);
        }

        @Override
        public List<String> notesOf(String tenant) {
            return jdbc.queryForList(
                    "select concat(id, ':', body, ':', (select count(*) from line where line.note = n.id)) from note n where tenant = ?",
                    String.class,
                    tenant);
        }

        @Override
        public void delete(String tenant) {
            jdbc.update("delete from note where id = ?", tenant);
        }

        @Override
        public void addReferenceRow() {
            jdbc.update("insert into colour values ('red')");
        }

        @Override
        public List<String> tenants() {
            return jdbc.queryForList("select tenant from note order by 1", String.class);
        }

        @Override
        public String record() {
            return jdbc.queryForObject("select max(content) from ringroute_topology where id = 1", String.class);
        }

        @Override
        public Backup backUp() {
            return new Backup(TABLES.stream()
                    .collect(Collectors.toMap(
                            Function.identity(),
                            table -> jdbc.queryForList("select * from " + table + " order by 1"))));
        }

        @Override
        public void restore(Backup backup) {
            new TransactionTemplate(new DataSourceTransactionManager(jdbc.getDataSource()))
                    .executeWithoutResult(status -> TABLES.forEach(table -> {
                        jdbc.execute("lock table " + table + "; delete from " + table);
                        for (Map<String, Object> row : backup.tables().getOrDefault(table, List.of())) {
                            jdbc.update(
                                    "insert into " + table + " values ("
                                            + String.join(", ", Collections.nCopies(row.size(), "?")) + ")",
                                    row.values().toArray());
                        }
                    }));
        }

        @Override
        public void forgetLastMoves() {
            jdbc.update(
                    "update ringroute_topology set content = regexp_replace(content, 'last-move [^\n]*\n', '', 'g')");
        }

        @Override
        public boolean hasHeartbeat() {
            return jdbc.queryForObject("select count(*) from ringroute_topology", Integer.class) == 2;
        }

        @Override
        public int members() {
            return jdbc.queryForObject("select count(*) from ringroute_instances", Integer.class);
        }
    }

    @Override
    Sql newDatabase() {
        return newDatabase(Postgres.shared());
    }

    @Override
    ServerProcess dedicatedServer() {
        return Postgres.dedicated();
    }

    @Override
    Sql newDatabase(ServerProcess server) {
        SqlDatabase database = ((Postgres) server).newDatabase();
        database.direct().execute("""
                create table note (id text primary key, tenant text, body text);
                create table line (note text not null references note on delete cascade);
                create table colour (name text primary key);
                create table ringroute_topology (id integer primary key, version bigint not null, content text not null);
                create table ringroute_instances (id bigint primary key, seen bigint, drained bigint, evicted boolean)""");
        return new Sql(database, database.direct());
    }

    @Override
    TestApp on(TestApp app, List<Sql> shards) {
        return app.sqlShards(shards.stream().map(Sql::address).toList())
                .with(
                        "spring.data.jdbc.repositories.enabled=false",
                        "spring.autoconfigure.exclude=org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration,"
                                + "org.springframework.boot.data.jpa.autoconfigure.DataJpaRepositoriesAutoConfiguration,"
                                + "org.springframework.boot.mongodb.autoconfigure.MongoAutoConfiguration");
    }

    @Override
    void declareKey(ConfigurableApplicationContext context) {
        KeyDefinition key = new KeyDefinition(List.of(new KeyDefinition.Field("tenant", KeyType.STRING)), null);
        context.getBean(SqlTables.class).declare(new Dataset(Store.JDBC, "note", "note", key, true));
    }

    @Override
    long count(ConfigurableApplicationContext context) {
        return context.getBean(JdbcTemplate.class).queryForObject("select count(*) from note", Long.class);
    }

    @Override
    String healthComponent() {
        return "db";
    }
}
