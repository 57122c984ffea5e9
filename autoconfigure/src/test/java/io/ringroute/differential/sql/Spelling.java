package io.ringroute.differential.sql;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Turns a generator's draft into a statement, in one of the many ways that mean the same. A draft is lower-case SQL in which
 * {@code #3} is a value, {@code @orders} a table that may get its schema, and {@code ~} an optional "as".
 */
final class Spelling {

    private static final Pattern TOKEN = Pattern.compile("#\\d+|@?\\w+|~ |.");
    private static final Set<String> TABLES =
            Arrays.stream(Relation.values()).map(Relation::table).collect(Collectors.toSet());
    private static final Set<String> COLUMNS = Arrays.stream(Relation.values())
            .flatMap(relation -> relation.columns().stream())
            .collect(Collectors.toSet());
    private static final List<String> GAPS =
            List.of("\n", "\t ", "\r\n", " /* from users ? */ ", " -- tenant = 'x' ?\n", " /* it's é😀 */ ");

    private final Random random;
    private final String engine;

    /** For each value, what it is in each row of a batch. */
    private final List<List<?>> values = new ArrayList<>();

    Spelling(Random random, String engine) {
        this.random = random;
        this.engine = engine;
    }

    String value(Object value) {
        return values(List.of(value));
    }

    String values(List<?> batch) {
        values.add(batch);
        return "#" + (values.size() - 1);
    }

    Case spell(String draft, boolean writes, boolean ordered, Case.Expect expect) {
        int rows = values.stream().mapToInt(List::size).max().orElse(1);
        int literals = List.of(0, 0, 50, 100).get(random.nextInt(4));
        int quotes = List.of(0, 0, 30, 100).get(random.nextInt(4));
        int capitals = List.of(0, 0, 30, 100).get(random.nextInt(4));
        int gaps = List.of(0, 0, 15).get(random.nextInt(3));
        List<List<?>> bound = new ArrayList<>();
        StringBuilder sql = new StringBuilder(chance(gaps) ? "/* select */ " : "");
        for (Matcher tokens = TOKEN.matcher(draft); tokens.find(); ) {
            String token = tokens.group();
            if (token.startsWith("#")) {
                List<?> value = values.get(Integer.parseInt(token.substring(1)));
                if (value.size() == 1 && chance(literals)) {
                    sql.append(
                            value.get(0) instanceof String text ? "'" + text.replace("'", "''") + "'" : value.get(0));
                } else {
                    bound.add(value);
                    sql.append('?');
                }
            } else if (token.equals(" ")) {
                sql.append(chance(gaps) ? GAPS.get(random.nextInt(GAPS.size())) : " ");
            } else if (token.equals("~ ")) {
                sql.append(chance(50) ? "as " : "");
            } else {
                // Each MariaDB shard has a database name of its own, so only the other engines have a schema to name.
                sql.append(token.startsWith("@") && !isMySql() && chance(25) ? "public." : "");
                sql.append(word(token.replace("@", ""), quotes, capitals));
            }
        }
        sql.append(chance(gaps) ? " -- the end" : "");
        List<List<Object>> arguments = IntStream.range(0, rows)
                .mapToObj(row -> bound.stream()
                        .<Object>map(value -> value.get(row % value.size()))
                        .toList())
                .toList();
        boolean mayGiveKeys =
                draft.startsWith("insert") && Stream.of("returning", "select").noneMatch(draft::contains);
        Case.Call call = rows > 1
                ? Case.Call.BATCH
                : bound.isEmpty() && chance(60)
                        ? Case.Call.PLAIN
                        : mayGiveKeys && chance(30) ? Case.Call.GENERATED_KEYS : Case.Call.PREPARED;
        return new Case(sql.toString(), arguments, call, writes, ordered, expect);
    }

    private String word(String word, int quotes, int capitals) {
        if ((TABLES.contains(word) || COLUMNS.contains(word)) && chance(quotes)) {
            return isMySql()
                    ? "`" + word + "`"
                    : "\"" + (engine.equals("h2") ? word.toUpperCase(Locale.ROOT) : word) + "\"";
        }
        boolean keepsCase = isMySql() && (TABLES.contains(word) || word.matches("[a-z]\\d+"));
        return !keepsCase && chance(capitals) ? word.toUpperCase(Locale.ROOT) : word;
    }

    private boolean isMySql() {
        return engine.startsWith("m");
    }

    private boolean chance(int percent) {
        return random.nextInt(100) < percent;
    }
}
