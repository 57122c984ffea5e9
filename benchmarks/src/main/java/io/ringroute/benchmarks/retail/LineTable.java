package io.ringroute.benchmarks.retail;

import io.ringroute.testing.SqlDatabase;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.util.Iterator;
import java.util.Objects;
import java.util.stream.Stream;
import org.postgresql.PGConnection;
import org.postgresql.copy.PGCopyOutputStream;
import org.springframework.jdbc.core.JdbcTemplate;

/** The table of lines on one PostgreSQL shard, reached directly. */
public final class LineTable implements StoredLines {

    private final JdbcTemplate direct;

    public LineTable(SqlDatabase database) {
        direct = database.direct();
        direct.execute(
                "create table line (id bigint primary key, customer bigint not null, product varchar(255), quantity int not null, price numeric(12, 3))");
        direct.execute("create index on line (customer)");
    }

    @Override
    public void load(Stream<Line> lines) {
        direct.execute((Connection connection) -> {
            var copy = new PGCopyOutputStream(connection.unwrap(PGConnection.class), "copy line from stdin");
            try (Writer text = new BufferedWriter(new OutputStreamWriter(copy, StandardCharsets.UTF_8))) {
                for (Iterator<Line> each = lines.iterator(); each.hasNext(); ) {
                    Line line = each.next();
                    text.write(line.id() + "\t" + line.customer() + "\t" + line.product() + "\t" + line.quantity()
                            + "\t" + line.price() + "\n");
                }
            } catch (IOException failure) {
                throw new UncheckedIOException(failure);
            }
            return true;
        });
        // Now, so that the server does not do it during a measurement.
        direct.execute("vacuum analyze line");
    }

    @Override
    public long count() {
        return Objects.requireNonNull(direct.queryForObject("select count(*) from line where id > 0", Long.class));
    }
}
