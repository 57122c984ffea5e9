package io.ringroute.reports;

import io.ringroute.testing.SqlDatabase;
import io.ringroute.testing.TestApp;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.StringJoiner;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;
import org.springframework.util.ObjectUtils;

/** An application with no entities on three shards, and one plain database with the same rows. */
record Sales(
        String product,
        ConfigurableApplicationContext context,
        List<SqlDatabase> shards,
        SingleConnectionDataSource one)
        implements AutoCloseable {

    static final int SALES = 90;

    @EnableAutoConfiguration(
            excludeName = {
                "org.springframework.boot.hibernate.autoconfigure.HibernateJpaAutoConfiguration",
                "org.springframework.boot.data.jpa.autoconfigure.DataJpaRepositoriesAutoConfiguration",
                "org.springframework.boot.mongodb.autoconfigure.MongoAutoConfiguration"
            })
    static class Application {}

    static Sales start(String product, String... settings) {
        List<SqlDatabase> shards =
                Stream.generate(() -> database(product)).limit(3).toList();
        SqlDatabase plain = database(product);
        SingleConnectionDataSource one =
                new SingleConnectionDataSource(plain.url(), plain.username(), plain.password(), true);
        ConfigurableApplicationContext context = TestApp.of(Application.class)
                .sqlShards(shards)
                .with(
                        "ringroute.jdbc.tables[0].name=sale",
                        "ringroute.jdbc.tables[0].key=tenant",
                        "ringroute.jdbc.tables[1].name=refund",
                        "ringroute.jdbc.tables[1].key=tenant",
                        "ringroute.jdbc.tables[2].name=settings",
                        "ringroute.jdbc.tables[2].key=tenant",
                        "ringroute.jdbc.tables[3].name=grade",
                        "ringroute.jdbc.tables[3].place=reference",
                        "ringroute.scatter=allow")
                .with(settings)
                .start();
        for (int shard = 0; shard < 3; shard++) {
            fill(shards.get(shard).direct(), shard);
            fill(new JdbcTemplate(one), shard);
        }
        String grades = "insert into grade values (1, 'APPLE'), (2, 'banana'), (3, 'f'), (8, 'Zebra'), (11, 'unsold')";
        new JdbcTemplate(context.getBean(DataSource.class)).update(grades);
        new JdbcTemplate(one).update(grades);
        return new Sales(product, context, shards, one);
    }

    static boolean ignoresCase(String product) {
        return product.equals("mariadb") || product.equals("mysql");
    }

    /** On PostgreSQL, {@code note} has another collation than its database. */
    private static SqlDatabase database(String product) {
        boolean mySql = ignoresCase(product);
        boolean postgres = product.equals("postgres");
        SqlDatabase database = SqlDatabase.of(product);
        String labels = "('open', 'billed', 'closed')";
        String text = mySql ? " collate utf8mb4_general_ci" : "";
        database.direct()
                .batchUpdate(
                        postgres ? "create type state as enum " + labels : "drop table if exists sale",
                        "create table sale (id bigint primary key, tenant varchar(40) not null, name varchar(40)" + text
                                + ", note varchar(40)" + (postgres ? " collate \"C\"" : "")
                                + ", code char(4)" + text
                                + ", status " + (postgres ? "state" : "enum" + labels)
                                + ", qty int, price decimal(10, 2), ratio double precision, paid "
                                + (mySql ? "bit" : "boolean")
                                + ", sold date, seen " + (mySql ? "datetime(6)" : "timestamp(6)")
                                + ", ref " + (product.equals("mysql") ? "binary(16)" : "uuid") + ")",
                        "create table item (id bigint primary key, sale_id bigint not null, units int,"
                                + " foreign key (sale_id) references sale (id))",
                        "create table refund (id bigint primary key, tenant varchar(40) not null, reason varchar(40)"
                                + text + ", amount int, sale_id bigint, foreign key (sale_id) references sale (id))",
                        "create table settings (tenant varchar(40) not null, number int, sample int, "
                                + (product.equals("h2") ? "" : "minus int, ") + "prior "
                                + (product.equals("mariadb") ? "json)" : "int)"),
                        "create table grade (id int primary key, label varchar(40)" + text + ")",
                        "create view by_qty as select qty, count(*) as n, sum(price) as total from sale group by qty",
                        "create view dearest as select id, tenant, price from sale where price > 0 order by price desc, id limit 9",
                        "create view dearest_ids as select id from dearest",
                        "create view thirds as select id, qty / 3 as third from sale",
                        "create view refund_view as select r.id, s.name, (select sum(units) from item i where i.sale_id = s.id) as units from refund r left join sale s on s.id = r.sale_id");
        if (product.equals("mariadb")) {
            database.direct()
                    .batchUpdate(
                            "create index by_code on sale (code)",
                            "alter table settings add code char(4)" + text
                                    + " default 'ab', add foreign key (code) references sale (code)");
        }
        return database;
    }

    private static void fill(JdbcTemplate database, int shard) {
        Random random = new Random(shard);
        String[] names = {
            "apple", "Apple", "Äpfel", "banana", "BANANA", "_x", "Zebra", "é", "f", "o'k\\", "10", "9", null
        };
        boolean binaryRef = Boolean.TRUE.equals(database.execute(
                (Connection connection) -> connection.getMetaData().getURL().startsWith("jdbc:mysql")));
        List<Object[]> sales = new ArrayList<>();
        List<Object[]> items = new ArrayList<>();
        List<Object[]> refunds = new ArrayList<>();
        for (long id = shard; id < SALES; id += 3) {
            String tenant = TestApp.keyOn(shard, random.nextInt(3));
            UUID ref = UUID.nameUUIDFromBytes(new byte[] {(byte) random.nextInt(9)});
            Object[] sale = {
                id,
                tenant,
                names[random.nextInt(names.length)],
                names[random.nextInt(names.length)],
                random.nextBoolean() ? "ab" : "Cdef",
                random.nextInt(9),
                BigDecimal.valueOf(random.nextInt(40) * 55L, 2),
                random.nextInt(9) / 4.0,
                random.nextBoolean(),
                LocalDate.of(2020 + random.nextInt(3), 1 + random.nextInt(2), 1),
                LocalDateTime.of(2024, 3, 31, 1 + random.nextInt(3), 30, 0, random.nextInt(2) * 1000),
                binaryRef ? ref.toString().substring(0, 16) : ref
            };
            IntStream.range(4, sale.length).filter(i -> random.nextInt(9) == 0).forEach(i -> sale[i] = null);
            sales.add(sale);
            for (int i = random.nextInt(3); i > 0; i--) {
                items.add(new Object[] {id * 10 + i, id, random.nextInt(5)});
            }
            if (random.nextInt(3) == 0) {
                refunds.add(new Object[] {
                    id, tenant, names[random.nextInt(names.length)], random.nextInt(9), id % 2 == 0 ? null : id
                });
            }
        }
        database.batchUpdate(
                "insert into sale (id, tenant, name, note, code, qty, price, ratio, paid, sold, seen, ref)"
                        + " values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                sales);
        database.batchUpdate(
                "update sale set status = 'open' where mod(id, 7) < 2",
                "update sale set status = 'billed' where mod(id, 7) in (2, 3)",
                "update sale set status = 'closed' where mod(id, 7) > 4");
        database.batchUpdate("insert into item values (?, ?, ?)", items);
        database.batchUpdate("insert into refund values (?, ?, ?, ?, ?)", refunds);
        database.update(
                "insert into settings (tenant, number, sample, prior) values (?, ?, 1, '7')",
                TestApp.keyOn(shard, 0),
                shard);
    }

    DataSource sharded() {
        return context.getBean(DataSource.class);
    }

    /** A line for the columns, and one for each row. Where case is ignored, any spelling may stand for a group. */
    List<String> read(ResultSet rows) throws SQLException {
        ResultSetMetaData columns = rows.getMetaData();
        StringJoiner heading = new StringJoiner(" | ");
        for (int i = 1; i <= columns.getColumnCount(); i++) {
            heading.add(columns.getColumnLabel(i) + " " + columns.getColumnClassName(i));
        }
        List<String> lines = new ArrayList<>(List.of(heading.toString()));
        while (rows.next()) {
            StringJoiner line = new StringJoiner(" | ");
            for (int i = 1; i <= columns.getColumnCount(); i++) {
                Object value = rows.getObject(i);
                line.add(
                        value == null
                                ? "null"
                                : value.getClass().getSimpleName() + ObjectUtils.nullSafeToString(value));
            }
            lines.add(
                    ignoresCase(product)
                            ? line.toString().toLowerCase(Locale.ROOT).replace('ä', 'a')
                            : line.toString());
        }
        // MySQL makes an expression an int or a bigint as its plan has a temporary table or not.
        lines.replaceAll(line ->
                product.equals("mysql") ? line.replace("Integer", "Long").replace("integer", "long") : line);
        return lines;
    }

    @Override
    public void close() {
        context.close();
        one.destroy();
    }
}
