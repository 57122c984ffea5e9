package io.ringroute.internal.jdbc.ids;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.Table;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.springframework.dao.DataAccessException;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.core.RowMapper;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/**
 * What one shard's catalog says about numbering.
 *
 * @param routines the text of each trigger, function and procedure, by name
 */
record ServerCounters(
        Engine engine, List<NumberedColumn> columns, List<Sequence> sequences, Map<String, String> routines) {

    /** @param name as SQL, valid on every shard */
    record Sequence(String name, long step, long max, boolean cycles) {}

    private static final RowMapper<Sequence> SEQUENCE =
            (row, number) -> new Sequence(row.getString(1), row.getLong(2), row.getLong(3), row.getBoolean(4));

    static ServerCounters read(Connection connection) throws SQLException {
        try {
            return query(connection);
        } catch (DataAccessException failure) {
            throw IdCounter.causeOf(failure);
        }
    }

    private static ServerCounters query(Connection connection) throws SQLException {
        JdbcTemplate shard = new JdbcTemplate(new SingleConnectionDataSource(connection, true));
        Engine engine = Engine.of(connection);
        List<NumberedColumn> columns = NumberedColumn.read(connection, "%");
        List<Sequence> sequences = switch (engine) {
            case POSTGRESQL ->
                shard.query(
                        "select seqrelid::regclass::text, seqincrement, seqmax, seqcycle from pg_sequence"
                                + " join pg_class c on c.oid = seqrelid where relpersistence <> 't' order by pg_table_is_visible(c.oid) desc",
                        SEQUENCE);
            case H2 ->
                shard.query(
                        "select quote_ident(sequence_schema) || '.' || quote_ident(sequence_name), increment, maximum_value,"
                                + " cycle_option = 'YES' from information_schema.sequences",
                        SEQUENCE);
            case MARIADB ->
                shard
                        .queryForList(
                                "select concat('`', replace(table_name, '`', '``'), '`') from information_schema.tables"
                                        + " where table_schema = database() and table_type = 'SEQUENCE'",
                                String.class)
                        .stream()
                        .flatMap(name -> shard
                                .query(
                                        "select ?, increment, least(maximum_value, " + Long.MAX_VALUE
                                                + "), cycle_option from " + name,
                                        SEQUENCE,
                                        name)
                                .stream())
                        .toList();
            case MYSQL, SQL_SERVER, OTHER -> List.of();
        };
        String bodies = switch (engine) {
            case POSTGRESQL ->
                "select proname, prosrc from pg_proc p where pronamespace not in ('pg_catalog'::regnamespace,"
                        + " 'information_schema'::regnamespace) and prosrc ~* 'insert|nextval' and not exists (select from pg_depend"
                        + " where classid = 'pg_proc'::regclass and objid = p.oid and deptype = 'e')";
            case MARIADB, MYSQL ->
                "select trigger_name, action_statement from information_schema.triggers where trigger_schema = database()"
                        + " union all select routine_name, routine_definition from information_schema.routines"
                        + " where routine_schema = database() and routine_definition is not null";
            case H2, SQL_SERVER, OTHER -> null;
        };
        Map<String, String> routines = new HashMap<>();
        if (bodies != null && !(columns.isEmpty() && sequences.isEmpty())) {
            shard.query(bodies, row -> {
                routines.merge(row.getString(1), String.valueOf(row.getString(2)), (one, other) -> one + ";" + other);
            });
        }
        return new ServerCounters(engine, columns, sequences, routines);
    }

    /** A routine whose text draws from the counter. That happens inside the server, where no leased id can be given. */
    Optional<String> routineUsing(Counter counter) {
        return routines.entrySet().stream()
                .filter(routine -> draws(routine.getValue(), counter))
                .map(Map.Entry::getKey)
                .sorted()
                .findFirst();
    }

    /** Whether SQL that is not parsed seems to draw from the counter. */
    boolean draws(String sql, Counter counter) {
        String text = Table.unquoted(sql).toLowerCase(Locale.ROOT);
        return counter.columns().stream().anyMatch(ids -> draws(text, ids));
    }

    private boolean draws(String text, GeneratedIds ids) {
        if (ids.source() instanceof GeneratedIds.Sequence sequence
                && naming("(?:nextval\\s*\\(\\s*'?|next\\s+value\\s+for\\s+)", sequence.name(), "", text)
                        .find()) {
            return true;
        } else if (columns.stream().noneMatch(column -> column.is(ids.table(), ids.column()))) {
            return false;
        }
        Matcher insert =
                naming("(?:insert|replace)\\s+(?:ignore\\s+)?(?:into\\s+)?", ids.table(), "\\s*(\\([^)]*\\))?", text);
        while (insert.find()) {
            String listed = insert.group(1);
            if (listed == null || !naming("\\b", ids.column(), "", listed).find()) {
                return true;
            }
        }
        return false;
    }

    private static Matcher naming(String before, String name, String after, String text) {
        return Pattern.compile(before + "(?:\\w+\\.)?" + Pattern.quote(Counter.bare(name)) + "\\b" + after)
                .matcher(text);
    }
}
