package io.ringroute.internal.jdbc.unique;

import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.unique.UniqueTable.Column;
import io.ringroute.internal.jdbc.unique.UniqueTable.Unique;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** What a statement's text says about the rows of one table that it writes. What it does not understand says nothing. */
final class Write {

    private static final Set<String> STEADY = Set.of("lower", "upper", "trim", "cast", "as", "true", "false", "null");

    /** Something that is true of a column once a row is written, and the statement's parameters that its SQL uses. */
    private record Fact(String column, String sql, List<Integer> parameters, String value, boolean isBare) {

        /** Whether the statement gives the column this value, and does not just require one. */
        boolean isGiven() {
            return !value.isEmpty();
        }
    }

    /**
     * Finds a superset of some of the written rows, after the write.
     *
     * @param sql empty for the whole table
     * @param isGuess whether it relies on the server's storing values as given, and so is wrong if it finds nothing
     * @param isOneNewRow whether it finds one row, which did not exist before
     */
    record Condition(String sql, List<Recording.Setter> parameters, boolean isGuess, boolean isOneNewRow) {
        static final Condition ALL = new Condition("", List.of(), false, false);
    }

    final UniqueTable table;
    private final Tokens tokens;

    /** The facts of each row of an insert, or one list for an update. Empty if the text is not understood. */
    private final List<List<Fact>> rows = new ArrayList<>();

    private final Set<String> listed = new HashSet<>();
    private final Set<String> assigned = new HashSet<>();
    private final Set<String> reassigned = new HashSet<>();
    private boolean isUpdate;
    private boolean isInsert;

    /** The indexes by which the statement looks for an existing row. */
    private List<Unique> arbiters = List.of();

    private boolean skipsOldRows;

    /** @param name where the table's name begins */
    Write(UniqueTable table, Tokens tokens, int name) {
        this.table = table;
        this.tokens = tokens;
        int after = name + 2 * tokens.nameAt(name).size() - 1;
        after += tokens.get(after).is("as") ? 2 : 0;
        boolean isFirst = tokens.all().subList(0, name).stream().allMatch(token -> token.type() == Token.Type.WORD);
        if (isFirst && tokens.get(0).is("update") && (tokens.are(after, "set") || tokens.are(after + 1, "set"))) {
            readUpdate(tokens.find(0, Set.of("set")));
        } else if (isFirst && (tokens.get(0).is("insert") || tokens.get(0).is("replace"))) {
            readInsert(name, after);
        } else if (tokens.all().stream()
                .anyMatch(token -> Set.of("merge", "conflict", "duplicate").contains(token.word()))) {
            arbiters = table.uniques();
        }
    }

    /** Whether it may store a new value in a global index. */
    boolean matters() {
        return !isUpdate || table.changesItself() || !Collections.disjoint(assigned, table.watched());
    }

    /** Whether one database would have gone on with the row that has the index's value, and not have failed. */
    boolean resolvesConflicts(GlobalIndex index) {
        return arbiters.stream().anyMatch(unique -> unique.name().equals(index.name()));
    }

    /** Whether it inserts one row, or does nothing if that would be a duplicate. */
    boolean skipsItsRow() {
        return skipsOldRows && rows.size() == 1;
    }

    /** Whether the execution's count of rows is this write's. */
    boolean isAlone() {
        return (isUpdate || isInsert)
                && tokens.text().stripTrailing().length() <= tokens.span().end() + 1
                && tokens.text().lastIndexOf(';', tokens.span().start()) < 0;
    }

    boolean onlyInserts() {
        return isInsert && (arbiters.isEmpty() || skipsOldRows);
    }

    private void readUpdate(int set) {
        int end = endOf(set, "from", "where", "returning", "order", "limit");
        List<Fact> facts = readAssignments(set + 1, end);
        isUpdate = true;
        if (tokens.get(end).is("where")) {
            readConjuncts(end + 1, endOf(end, "returning", "order", "limit"), facts);
        }
        rows.add(facts);
    }

    private List<Fact> readAssignments(int from, int to) {
        List<Fact> facts = new ArrayList<>();
        for (int[] item : split(tokens, from, to, ",")) {
            int equals = tokens.find(item[0], Set.of("="));
            boolean isSingle = !tokens.get(item[0]).is("(");
            for (int i = item[0]; i < equals; i++) {
                String column = nameAt(i);
                assigned.add(column);
                // `email = excluded.email` and `email = values(email)` store what the insert would have stored.
                boolean copies = isSingle
                        && item[1] - equals <= 5
                        && (tokens.are(equals + 1, "values", "(") || tokens.are(equals + 1, "excluded", "."))
                        && nameAt(equals + 3).equals(column)
                        && (item[1] - equals == 4 || tokens.get(item[1] - 1).is(")"));
                if (!copies) {
                    reassigned.add(column);
                }
            }
            if (isSingle) {
                addGiven(facts, nameAt(equals - 1), equals + 1, item[1]);
            }
        }
        return facts;
    }

    /** A written row is locked, so it still meets each part of the condition that names no changed column. */
    private void readConjuncts(int from, int to, List<Fact> facts) {
        for (int[] item : conjuncts(tokens, from, to)) {
            int operator = item[0] + 2 * tokens.nameAt(item[0]).size() - 1;
            String name = nameAt(operator - 1);
            Column column = table.columns().get(name);
            if (operator > item[0]
                    && column != null
                    && column.steady()
                    && !assigned.contains(name)
                    && (tokens.are(operator, "=") || tokens.are(operator, "in"))
                    && isSteady(operator + (tokens.are(operator + 1, "any") ? 2 : 1), item[1])) {
                String sql = "(" + column.sql() + " " + textOf(operator, item[1]) + ")";
                facts.add(new Fact(name, sql, parametersIn(operator, item[1]), "", false));
            }
        }
    }

    /** The start and the end of conditions that are all true where this one is. */
    static List<int[]> conjuncts(Tokens tokens, int from, int to) {
        List<int[]> found = new ArrayList<>();
        for (int i = from; i < to; i++) {
            if (tokens.get(i).depth() == tokens.get(from).depth()
                    && Set.of("or", "xor", "|", "between", "select")
                            .contains(tokens.get(i).word())) {
                return found;
            }
        }
        for (int[] item : split(tokens, from, to, "and")) {
            boolean isGroup = tokens.are(item[0], "(") && tokens.closing(item[0]) == item[1] - 1;
            found.addAll(isGroup ? conjuncts(tokens, item[0] + 1, item[1] - 1) : List.of(item));
        }
        return found;
    }

    private void readInsert(int name, int open) {
        isInsert = true;
        int end = readConflicts(name);
        if (!tokens.are(open, "(") || !tokens.are(tokens.closing(open) + 1, "values", "(")) {
            return;
        }
        List<String> names = split(tokens, open + 1, tokens.closing(open), ",").stream()
                .map(item -> nameAt(item[1] - 1))
                .toList();
        listed.addAll(names);
        for (int[] row : split(tokens, tokens.closing(open) + 2, end, ",")) {
            List<int[]> values = split(tokens, row[0] + 1, tokens.closing(row[0]), ",");
            if (!tokens.are(row[0], "(") || values.size() != names.size() || tokens.closing(row[0]) + 3 < row[1]) {
                rows.clear();
                return;
            }
            List<Fact> facts = new ArrayList<>();
            for (int i = 0; i < names.size(); i++) {
                addGiven(facts, names.get(i), values.get(i)[0], values.get(i)[1]);
            }
            rows.add(facts);
        }
    }

    /** Returns where the insert's rows end. */
    private int readConflicts(int name) {
        int on = 0;
        while (on < tokens.size() && !tokens.are(on, "on", "conflict") && !tokens.are(on, "on", "duplicate")) {
            on++;
        }
        int end = endOf(0, "returning");
        boolean ignores = tokens.all().subList(0, name).stream().anyMatch(token -> token.is("ignore"));
        if (on < end || ignores || tokens.get(0).is("replace")) {
            int action = on < end ? endOf(on, "update", "nothing") : end;
            arbiters = arbitersIn(on + 2);
            skipsOldRows = on < end ? tokens.are(action, "nothing") : ignores;
            if (tokens.are(action, "update")) {
                int set = action + (tokens.are(action + 1, "set") ? 2 : 1);
                readAssignments(set, endOf(action, "where", "returning"));
            }
        }
        return Math.min(on, end);
    }

    private List<Unique> arbitersIn(int target) {
        Predicate<Unique> named = unique -> true;
        if (tokens.are(target, "on", "constraint")) {
            named = unique -> unique.name().equals(nameAt(target + 2));
        } else if (tokens.are(target, "(")) {
            Set<String> columns = split(tokens, target + 1, tokens.closing(target), ",").stream()
                    .map(item -> item[1] - item[0] == 1 ? nameAt(item[0]) : "")
                    .collect(Collectors.toSet());
            named = unique -> columns.contains("") || columns.equals(Set.copyOf(unique.columns()));
        }
        return table.uniques().stream().filter(named).toList();
    }

    private void addGiven(List<Fact> facts, String name, int from, int to) {
        Column column = table.columns().get(name);
        if (column == null || !isSteady(from, to)) {
            return;
        } else if (to == from + 1 && tokens.are(from, "null")) {
            if (column.defaultsToNull()) {
                facts.add(new Fact(name, column.sql() + " is null", List.of(), "null", true));
            }
        } else if (column.exact()) {
            String value = textOf(from, to);
            String sql = column.sql() + " = "
                    + (column.type().isEmpty() ? "(" + value + ")" : "cast(" + value + " as " + column.type() + ")");
            facts.add(new Fact(name, sql, parametersIn(from, to), value, to == from + 1));
        }
    }

    /** For an insert of one row that gives each of the index's columns plainly: a select of the value, and else null. */
    @Nullable
    Condition selectGiven(GlobalIndex index, Map<Integer, Recording.Setter> parameters) {
        if (!isInsert
                || !arbiters.isEmpty()
                || rows.size() != 1
                || !index.condition().isEmpty()) {
            return null;
        }
        List<Fact> given = index.parts().stream()
                .flatMap(part -> rows.get(0).stream()
                        .filter(fact -> part.foundBy() != null
                                && fact.column.equals(part.column())
                                && parameters.keySet().containsAll(fact.parameters))
                        .limit(1))
                .toList();
        return given.size() < index.parts().size()
                ? null
                : new Condition(
                        index.selectGiven(given.stream().map(Fact::value).toList()),
                        given.stream()
                                .flatMap(fact -> fact.parameters.stream())
                                .map(parameters::get)
                                .toList(),
                        true,
                        true);
    }

    /** Conditions that together find each row that one execution writes. */
    List<Condition> conditions(Map<Integer, Recording.Setter> parameters) {
        List<Condition> conditions = new ArrayList<>();
        for (List<Fact> row : rows) {
            List<Fact> facts = new ArrayList<>();
            Map<String, Fact> equal = new HashMap<>();
            Set<String> nulls = new HashSet<>();
            for (Fact fact : row) {
                if (!parameters.keySet().containsAll(fact.parameters)) {
                    continue;
                }
                Column column = Objects.requireNonNull(table.columns().get(fact.column));
                boolean isNull = fact.sql.endsWith(" is null")
                        || fact.parameters.stream().map(parameters::get).anyMatch(Recording.Setter::isNull);
                if (!fact.isGiven() || !isNull) {
                    facts.add(fact);
                    equal.put(fact.column, fact);
                } else if (fact.isBare && column.defaultsToNull()) {
                    facts.add(new Fact(fact.column, column.sql() + " is null", List.of(), "null", true));
                    nulls.add(fact.column);
                }
            }
            conditions.add(conditionOf(facts, equal, nulls, parameters));
        }
        return conditions.isEmpty() || conditions.contains(Condition.ALL) ? List.of(Condition.ALL) : conditions;
    }

    private Condition conditionOf(
            List<Fact> facts, Map<String, Fact> equal, Set<String> nulls, Map<Integer, Recording.Setter> parameters) {
        List<List<Fact>> ways = new ArrayList<>();
        for (Unique unique : table.uniques()) {
            if (!unique.partial() && equal.keySet().containsAll(unique.columns())) {
                List<Fact> own = unique.columns().stream().map(equal::get).toList();
                ways.add(own);
                if (isUpdate ? own.stream().noneMatch(Fact::isGiven) : arbiters.isEmpty()) {
                    return joined(List.of(own), parameters, !isUpdate);
                }
            }
        }
        if (arbiters.isEmpty()) {
            return facts.isEmpty() ? Condition.ALL : joined(List.of(facts), parameters, false);
        }
        // An upsert's row is the new one, or an old one that has the same values in one of the arbiters.
        ways = new ArrayList<>(ways.isEmpty() ? List.of(facts) : ways.subList(0, 1));
        for (Unique unique : arbiters) {
            boolean neverConflicts = !unique.nullsAreEqual()
                    && unique.columns().stream().anyMatch(name -> nulls.contains(name) || isLeftNull(name));
            if (equal.keySet().containsAll(unique.columns()) && Collections.disjoint(reassigned, unique.columns())) {
                ways.add(unique.columns().stream().map(equal::get).toList());
            } else if (!neverConflicts
                    && !skipsOldRows
                    && (table.changesItself() || !Collections.disjoint(assigned, table.watched()))) {
                return Condition.ALL;
            }
        }
        return ways.contains(List.<Fact>of()) ? Condition.ALL : joined(ways, parameters, false);
    }

    private boolean isLeftNull(String name) {
        Column column = table.columns().get(name);
        return column != null && column.defaultsToNull() && !listed.contains(name);
    }

    private static Condition joined(
            List<List<Fact>> ways, Map<Integer, Recording.Setter> parameters, boolean isOneNewRow) {
        List<List<Fact>> distinct = ways.stream().distinct().toList();
        List<Fact> all = distinct.stream().flatMap(Collection::stream).toList();
        return new Condition(
                distinct.stream()
                        .map(way -> way.stream().map(Fact::sql).collect(Collectors.joining(" and ", "(", ")")))
                        .collect(Collectors.joining(" or ")),
                all.stream()
                        .flatMap(fact -> fact.parameters.stream())
                        .map(parameters::get)
                        .toList(),
                all.stream().anyMatch(Fact::isGiven),
                isOneNewRow);
    }

    /** Whether the tokens are a value that is the same each time it is worked out. */
    private boolean isSteady(int from, int to) {
        for (int i = from; i < to; i++) {
            Token token = tokens.get(i);
            boolean isType = tokens.are(i - 1, "as") || tokens.are(i - 2, ":", ":");
            if (token.is("@") || (token.isName() && !isType && !STEADY.contains(token.word()))) {
                return false;
            }
        }
        return from < to;
    }

    /** The start and the end of each item between separators. */
    private static List<int[]> split(Tokens tokens, int from, int to, String separator) {
        List<int[]> items = new ArrayList<>();
        int start = from;
        for (int i = from; i <= to; i++) {
            if (i == to
                    || (tokens.get(i).is(separator)
                            && tokens.get(i).depth() == tokens.get(from).depth())) {
                items.add(new int[] {start, i});
                start = i + 1;
            }
        }
        return items;
    }

    private int endOf(int from, String... words) {
        int end = tokens.find(from, Set.of(words));
        // `a is distinct from b` does not end a list of assignments.
        return end < 0 ? tokens.size() : tokens.are(end - 1, "distinct", "from") ? endOf(end + 1, words) : end;
    }

    private String nameAt(int index) {
        return tokens.get(index).isName() ? tokens.syntax().columns().ofWritten(textOf(index, index + 1)) : "";
    }

    private String textOf(int from, int to) {
        return tokens.text()
                .substring(tokens.get(from).start(), tokens.get(to - 1).end());
    }

    private List<Integer> parametersIn(int from, int to) {
        return tokens.all().subList(from, to).stream()
                .filter(token -> token.type() == Token.Type.PARAMETER)
                .map(token -> ((Number) Objects.requireNonNull(token.value())).intValue())
                .toList();
    }
}
