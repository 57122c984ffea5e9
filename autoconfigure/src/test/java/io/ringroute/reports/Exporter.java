package io.ringroute.reports;

import static org.assertj.core.api.Assertions.assertThat;

import io.ringroute.PartitionKey;
import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.Id;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.domain.Sort;
import org.springframework.data.jdbc.core.JdbcAggregateOperations;
import org.springframework.data.relational.core.mapping.Table;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** The application of {@link LongExportTest}. It fills the shards, and reads every row in each of the given ways. */
final class Exporter {

    @EnableAutoConfiguration(excludeName = "org.springframework.boot.mongodb.autoconfigure.MongoAutoConfiguration")
    static class Application {}

    /** Its name is a letter, in either case, and its id in eight digits. So names sort otherwise than in Java. */
    @Entity(name = "Line")
    @Table("line")
    static class Line {
        @Id
        @org.springframework.data.annotation.Id
        long id;

        @PartitionKey
        String tenant;

        String name;
    }

    private Exporter() {}

    /** Takes the product, the number of rows, the ways to read them, the user, and the shards' addresses. */
    public static void main(String[] arguments) {
        int rows = Integer.parseInt(arguments[1]);
        List<SqlDatabase> shards = Stream.of(arguments)
                .skip(4)
                .map(url -> new SqlDatabase(url, arguments[3], ""))
                .toList();
        boolean postgres = arguments[0].equals("postgres");
        shards.forEach(shard -> shard.direct()
                .execute("create table line (id bigint primary key, tenant varchar(40) not null, name varchar(40)"
                        + (postgres ? ")" : " collate utf8mb4_general_ci)")));
        try (ConfigurableApplicationContext context = TestApp.of(Application.class)
                .sqlShards(shards)
                .with(
                        "ringroute.scatter=allow",
                        "ringroute.limits.scatter-timeout=5m",
                        "spring.jpa.hibernate.ddl-auto=none")
                .start()) {
            for (int shard = 0; shard < shards.size(); shard++) {
                String numbers = postgres ? "generate_series(1, " + rows + ") seq" : "seq_1_to_" + rows;
                shards.get(shard)
                        .direct()
                        .update(
                                "insert into line select seq, ?, concat(substring('aBcDeFg', 1 + mod(seq, 7), 1),"
                                        + " 10000000 + seq) from " + numbers + " where mod(seq, 3) = " + shard,
                                TestApp.keyOn(shard, 0));
            }
            for (String way : arguments[2].split(",", -1)) {
                long start = System.nanoTime();
                export(context, way, rows);
                System.out.printf(
                        "%s, %s: %d rows in %d s%n",
                        arguments[0], way, rows, (System.nanoTime() - start) / 1_000_000_000);
            }
        }
    }

    private static void export(ConfigurableApplicationContext context, String way, int rows) {
        JdbcTemplate jdbc = context.getBean(JdbcTemplate.class);
        Function<String, Stream<Line>> query =
                order -> jdbc.queryForStream("select * from line" + order, (row, number) -> {
                    Line line = new Line();
                    line.id = row.getLong("id");
                    line.name = row.getString("name");
                    return line;
                });
        Comparator<Line> byId = Comparator.comparingLong(line -> line.id);
        switch (way) {
            case "sql" -> check(query.apply(""), rows, (unusedOne, unusedNext) -> -1);
            case "sql-by-number" -> check(query.apply(" order by id"), rows, byId);
            case "sql-by-text" ->
                check(query.apply(" order by name"), rows, (one, next) -> one.name.compareToIgnoreCase(next.name));
            case "aggregates" ->
                check(context.getBean(JdbcAggregateOperations.class).streamAll(Line.class, Sort.by("id")), rows, byId);
            case "jpa" -> {
                EntityManager entities = context.getBean(EntityManager.class);
                TransactionTemplate transaction =
                        new TransactionTemplate(context.getBean(PlatformTransactionManager.class));
                transaction.setReadOnly(true);
                transaction.executeWithoutResult(status -> check(
                        entities.createQuery("from Line order by id", Line.class)
                                .getResultStream()
                                .peek(entities::detach),
                        rows,
                        byId));
            }
            default -> throw new IllegalArgumentException(way);
        }
    }

    private static void check(Stream<Line> lines, long rows, Comparator<Line> order) {
        long count = 0;
        long sum = 0;
        try (lines) {
            Line last = null;
            for (Iterator<Line> each = lines.iterator(); each.hasNext(); count++) {
                Line line = each.next();
                if (last != null && order.compare(last, line) >= 0) {
                    throw new AssertionError(last.name + " came before " + line.name);
                }
                sum += line.id;
                last = line;
            }
        }
        assertThat(List.of(count, sum)).containsExactly(rows, rows * (rows + 1) / 2);
    }
}
