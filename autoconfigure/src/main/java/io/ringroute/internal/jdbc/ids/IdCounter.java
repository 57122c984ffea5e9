package io.ringroute.internal.jdbc.ids;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.key.SetupException;
import java.math.BigInteger;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.RowMapper;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;
import org.springframework.util.StringUtils;

/** The state of one shard's identity column or sequence, which is read without using up a number. */
public record IdCounter(long next, long step) {

    /** How many of a counter's next numbers are compared with other shards, since nothing says where its range ends. */
    private static final long AHEAD = 100;

    private static final Pattern AUTO_INCREMENT = Pattern.compile("(?m)^\\) .*?\\bAUTO_INCREMENT=(\\d+)");
    private static final RowMapper<IdCounter> NEXT_AND_STEP =
            (row, number) -> new IdCounter(row.getLong(1), row.getLong(2));

    /**
     * Empty if the column has no counter, or the database is of a kind whose counters cannot be read.
     *
     * @throws SetupException if the login may not read the counter. No statement has failed then.
     */
    public static Optional<IdCounter> read(Connection connection, GeneratedIds ids) throws SQLException {
        JdbcTemplate shard = new JdbcTemplate(new SingleConnectionDataSource(connection, true));
        Engine engine = Engine.of(connection);
        try {
            if (ids.source() instanceof GeneratedIds.Counted counted) {
                Long last = shard.queryForObject(counted.query(), Long.class);
                return Optional.of(new IdCounter(last == null ? counted.first() : last + 1, 1));
            } else if (ids.source() instanceof GeneratedIds.Sequence sequence) {
                return ofSequence(shard, engine, sequence.name())
                        .map(found -> sequence.pooled() ? new IdCounter(found.next, Long.signum(found.step)) : found);
            }
            for (NumberedColumn column : NumberedColumn.read(connection, Counter.bare(ids.table()))) {
                if (column.is(ids.table(), ids.column())) {
                    return column.sequence() != null
                            ? ofSequence(shard, engine, column.sequence())
                            : engine == Engine.H2 ? identity(shard, ids) : autoIncrement(shard, ids.table());
                }
            }
            return Optional.empty();
        } catch (DataAccessException failure) {
            throw causeOf(failure);
        }
    }

    static SQLException causeOf(DataAccessException failure) {
        return failure.getCause() instanceof SQLException cause ? cause : new SQLException(failure);
    }

    private static Optional<IdCounter> identity(JdbcTemplate shard, GeneratedIds ids) {
        return first(
                shard,
                "select identity_base, identity_increment from information_schema.columns where identity_increment <> 0"
                        + " and upper(table_schema) = coalesce(nullif(?, ''), upper(current_schema)) and upper(table_name) = ? and upper(column_name) = ?",
                schemaOf(ids.table()),
                nameOf(ids.table()),
                nameOf(ids.column()));
    }

    private static Optional<IdCounter> ofSequence(JdbcTemplate shard, Engine engine, String name) {
        return switch (engine) {
            case POSTGRESQL -> {
                Boolean readable = shard.queryForObject(
                        "select has_table_privilege(to_regclass(?), 'select')", Boolean.class, name);
                if (Boolean.FALSE.equals(readable)) {
                    throw new SetupException(
                            "The application's login may not read the sequence " + name
                                    + ", and so cannot tell which ids are used.",
                            "On every shard, run: grant select on sequence " + name + " to <the login>");
                }
                yield readable == null
                        ? Optional.empty()
                        : first(
                                shard,
                                "select last_value + case when is_called then seqincrement else 0 end, seqincrement from "
                                        + name + ", pg_sequence where seqrelid = ?::regclass",
                                name);
            }
            case H2 ->
                first(
                        shard,
                        "select base_value, increment from information_schema.sequences"
                                + " where upper(sequence_schema) = coalesce(nullif(?, ''), upper(current_schema)) and upper(sequence_name) = ?",
                        schemaOf(name),
                        nameOf(name));
            // An increment of 0 leaves the numbers to the server's settings.
            case MARIADB ->
                first(shard, "select next_not_cached_value, increment from " + name)
                        .flatMap(found -> found.step == 0 ? interleaved(shard, found.next) : Optional.of(found));
            case MYSQL, SQL_SERVER, OTHER -> Optional.empty();
        };
    }

    /** Reads the table's DDL, because MySQL's information schema answers from a stale cache. */
    private static Optional<IdCounter> autoIncrement(JdbcTemplate shard, String table) {
        String ddl = Objects.requireNonNull(
                shard.queryForObject("show create table " + table, (row, number) -> row.getString(2)));
        Matcher counter = AUTO_INCREMENT.matcher(ddl);
        return ddl.contains(" AUTO_INCREMENT")
                ? interleaved(shard, counter.find() ? new BigInteger(counter.group(1)).longValue() : 1)
                : Optional.empty();
    }

    private static Optional<IdCounter> interleaved(JdbcTemplate shard, long from) {
        return first(shard, "select @@auto_increment_offset, @@auto_increment_increment")
                .map(server -> new IdCounter(from + Math.floorMod(server.next - from, server.step), server.step));
    }

    private static Optional<IdCounter> first(JdbcTemplate shard, String query, Object... arguments) {
        return shard.query(query, NEXT_AND_STEP, arguments).stream().findFirst();
    }

    private static String nameOf(String qualified) {
        return Table.unquoted(StringUtils.unqualify(qualified)).toUpperCase(Locale.ROOT);
    }

    private static String schemaOf(String qualified) {
        return qualified.contains(".") ? nameOf(qualified.substring(0, qualified.lastIndexOf('.'))) : "";
    }

    /** Whether the two counters will soon give out the same number. */
    boolean overlaps(IdCounter other) {
        for (long i = 0; i < AHEAD; i++) {
            long distance = next + i * step - other.next;
            if (distance % other.step == 0 && distance / other.step >= 0 && distance / other.step < AHEAD) {
                return true;
            }
        }
        return false;
    }

    /** Whether another shard has a row with a number that this is about to give out. */
    boolean isTakenOn(JdbcTemplate other, GeneratedIds ids) {
        long last = next + (AHEAD - 1) * step;
        return other
                .queryForList(
                        "select distinct " + ids.column() + " from " + ids.table() + " where " + ids.column()
                                + " between ? and ?",
                        Long.class,
                        Math.min(next, last),
                        Math.max(next, last))
                .stream()
                .anyMatch(id -> id != null && (id - next) % step == 0);
    }
}
