package io.ringroute.testing;

import java.util.UUID;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/** An empty SQL database's address, and a direct way into it. */
public record SqlDatabase(String url, String username, String password) {

    public static SqlDatabase h2() {
        return new SqlDatabase("jdbc:h2:mem:" + UUID.randomUUID() + ";DB_CLOSE_DELAY=-1", "sa", "");
    }

    /** A new database of "h2", "postgres", "mariadb" or "mysql", whose text columns can hold keys. */
    public static SqlDatabase of(String product) {
        return switch (product) {
            case "postgres" -> Postgres.shared().newDatabase();
            case "mariadb" -> MariaDb.shared().newDatabase("utf8mb4_nopad_bin");
            case "mysql" -> MySql.shared().newDatabase();
            default -> h2();
        };
    }

    public JdbcTemplate direct() {
        return new JdbcTemplate(new DriverManagerDataSource(url, username, password));
    }
}
