package io.ringroute.internal.jdbc.move.dialect;

import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.Sql;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The mover's variables on MariaDB and MySQL, which have none for a transaction alone. They are set once it has begun and
 * put back before it ends, so that no pool or proxy can pass them on.
 */
final class MySqlSettings {

    private static final String DAY_IN_SECONDS = "86400";
    private static final String UNLIMITED = "18446744073709551615";

    /** Exact values, whole results and no time limits. Each server has only some of these. */
    private static final Map<String, String> AT_BEGIN = Map.ofEntries(
            Map.entry("time_zone", "+00:00"),
            Map.entry("sql_select_limit", UNLIMITED),
            Map.entry("max_join_size", UNLIMITED),
            Map.entry("sql_safe_updates", "OFF"),
            Map.entry("sql_auto_is_null", "OFF"),
            Map.entry("unique_checks", "ON"),
            Map.entry("in_predicate_conversion_threshold", "0"),
            Map.entry("range_optimizer_max_mem_size", "0"),
            Map.entry("information_schema_stats_expiry", "0"),
            Map.entry("max_statement_time", "0"),
            Map.entry("max_execution_time", "0"),
            Map.entry("idle_transaction_timeout", "0"),
            Map.entry("idle_readonly_transaction_timeout", "0"),
            Map.entry("idle_write_transaction_timeout", "0"),
            Map.entry("wait_timeout", DAY_IN_SECONDS),
            Map.entry("net_write_timeout", DAY_IN_SECONDS),
            Map.entry("lock_wait_timeout", "" + Db.LONG_LOCK_SECONDS));

    private static final List<String> SET_LATER = List.of("sql_mode", "foreign_key_checks", "innodb_lock_wait_timeout");

    /** Modes that would change or refuse a stored value. The others stay, because drivers quote and escape by them. */
    private static final Set<String> LOSSY_MODES = Set.of(
            "", "TRADITIONAL", "NO_ZERO_DATE", "NO_ZERO_IN_DATE", "EMPTY_STRING_IS_NULL", "PAD_CHAR_TO_FULL_LENGTH");

    private final Map<String, String> original = new HashMap<>();
    private final Map<String, String> toRestore = new HashMap<>();

    void begin(Db db) {
        if (original.isEmpty()) {
            List<String> names = Stream.concat(AT_BEGIN.keySet().stream(), SET_LATER.stream())
                    .toList();
            // Under sql_select_limit even SHOW would leave some out, and it takes no LIMIT.
            String limit = db.texts(Sql.of("select cast(@@sql_select_limit as char) limit 1"))
                    .get(0);
            toRestore.put("sql_select_limit", limit);
            assign(db, Map.of("sql_select_limit", UNLIMITED));
            db.forEach(
                    Sql.of(
                            "show session variables where variable_name in (",
                            Sql.list(names, MySqlSettings::literal),
                            ")"),
                    row -> original.put(row.getString(1), row.getString(2)));
            original.put("sql_select_limit", limit);
        }
        Map<String, String> wanted = new HashMap<>(AT_BEGIN);
        wanted.keySet().retainAll(original.keySet());
        wanted.put(
                "sql_mode",
                Stream.concat(
                                Stream.of(original.getOrDefault("sql_mode", "").split(","))
                                        .filter(mode -> !LOSSY_MODES.contains(mode)),
                                Stream.of("STRICT_ALL_TABLES", "NO_AUTO_VALUE_ON_ZERO", "ALLOW_INVALID_DATES"))
                        .collect(Collectors.joining(",")));
        set(db, wanted);
    }

    void set(Db db, Map<String, String> values) {
        values.keySet().forEach(name -> toRestore.put(name, original.get(name)));
        assign(db, values);
    }

    void restore(Db db) {
        if (!toRestore.isEmpty()) {
            assign(db, toRestore);
            toRestore.clear();
        }
    }

    private static void assign(Db db, Map<String, String> values) {
        db.execute("set "
                + Sql.list(
                        List.copyOf(new TreeMap<>(values).entrySet()),
                        each -> "session " + each.getKey() + " = " + literal(each.getValue())));
    }

    private static String literal(String value) {
        return value.matches("\\d+(\\.\\d+)?") ? value : "'" + value.replace("'", "''") + "'";
    }
}
