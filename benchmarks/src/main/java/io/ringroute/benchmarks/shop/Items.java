package io.ringroute.benchmarks.shop;

import java.util.Objects;
import javax.sql.DataSource;
import org.springframework.jdbc.core.JdbcTemplate;

/** The two statements that are measured. */
public interface Items {

    long select(String tenant, long id);

    void insert(String tenant, long id);

    /** Sends them to whichever database the data source gives. */
    class Sql implements Items {

        private final JdbcTemplate jdbc;

        public Sql(DataSource dataSource) {
            jdbc = new JdbcTemplate(dataSource);
        }

        @Override
        public long select(String tenant, long id) {
            return Objects.requireNonNull(jdbc.queryForObject(
                    "select amount from item where tenant = ? and id = ?",
                    (row, number) -> row.getLong(1),
                    tenant,
                    id));
        }

        @Override
        public void insert(String tenant, long id) {
            jdbc.update("insert into sale (id, tenant, amount) values (?, ?, ?)", id, tenant, Tenants.amount(id));
        }
    }
}
