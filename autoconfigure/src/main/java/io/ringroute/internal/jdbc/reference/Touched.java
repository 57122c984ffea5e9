package io.ringroute.internal.jdbc.reference;

import io.ringroute.internal.jdbc.move.table.Column;
import io.ringroute.internal.jdbc.move.table.Db;
import io.ringroute.internal.jdbc.move.table.DbTable;
import io.ringroute.internal.jdbc.move.table.Rows;
import io.ringroute.internal.jdbc.move.table.Sql;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Conditions that find every row that a simple write to one table can change: an update's or delete's own, or one for
 * each row of an insert. Other statements have none, and their whole table is compared.
 *
 * @param from the table as the statement names it, with any alias
 * @param addsEach whether each condition stands for exactly one new row
 */
record Touched(String from, String alias, List<Sql> conditions, boolean addsEach) {

    /** Words that give the same answer a moment later. */
    private static final Set<String> STEADY =
            Set.of("where", "and", "or", "not", "in", "any", "lower", "upper", "coalesce", "cast");

    private static final Pattern UNSTEADY = Pattern.compile("select|current.*|local.*|utc_.*|sysdate|next|rownum|@");
    private static final Set<String> TAIL = Set.of("returning", "order", "limit", "fetch");

    private static final Set<Column.Kind> COMPARABLE = Set.of(
            Column.Kind.TEXT, Column.Kind.PADDED_TEXT, Column.Kind.INTEGER, Column.Kind.UUID, Column.Kind.BINARY);

    /** The values of the conditions are the numbers of the statement's parameters. */
    static @Nullable Touched of(Tokens tokens, DbTable table, boolean mayFindOldRows, boolean hasTriggers) {
        if (table.primaryKey.isEmpty()) {
            return null;
        } else if (tokens.get(0).is("update")) {
            int set = tokens.find(0, Set.of("set"));
            int where = tokens.find(0, Set.of("where", "from"));
            return where < 0 || assignsKey(tokens, table, set, where) ? null : ofWhere(tokens, 1, set, where);
        } else if (tokens.are(0, "delete", "from")) {
            int where = tokens.find(0, Set.of("where"));
            return where < 0 ? null : ofWhere(tokens, 2, where, where);
        }
        // A trigger may lead an upsert to another row than its values name.
        return tokens.get(0).is("insert") && !(mayFindOldRows && hasTriggers)
                ? ofInsert(tokens, table, mayFindOldRows)
                : null;
    }

    private static @Nullable Touched ofWhere(Tokens tokens, int name, int afterName, int where) {
        int alias = name + 2 * tokens.nameAt(name).size() - 1;
        alias += tokens.get(alias).is("as") ? 1 : 0;
        int end = tokens.find(where, TAIL);
        end = end < 0 ? tokens.size() : end;
        if (!tokens.get(where).is("where")
                || afterName > alias + 1
                || Set.of("only", "ignore").contains(tokens.get(name).word())) {
            return null;
        }
        for (int i = where; i < end; i++) {
            Token token = tokens.get(i);
            if (UNSTEADY.matcher(token.word()).matches()
                    || (token.isName() && tokens.get(i + 1).is("(") && !STEADY.contains(token.word()))) {
                return null;
            }
        }
        return new Touched(
                part(tokens, name, afterName).text(),
                part(tokens, afterName - 1, afterName).text(),
                List.of(part(tokens, where + 1, end)),
                false);
    }

    private static @Nullable Touched ofInsert(Tokens tokens, DbTable table, boolean mayFindOldRows) {
        int open = tokens.find(0, Set.of("("));
        int values = open < 0 ? -1 : tokens.closing(open) + 1;
        if (!tokens.get(values).is("values")) {
            return null;
        }
        List<Integer> names = itemsOf(tokens, open);
        List<Sql> conditions = new ArrayList<>();
        int next = values;
        do {
            List<Integer> items = tokens.get(next + 1).is("(") ? itemsOf(tokens, next + 1) : List.of();
            if (items.size() != names.size()) {
                return null;
            }
            Map<String, Sql> given = new LinkedHashMap<>();
            Set<String> listed = new HashSet<>();
            for (int i = 0; i + 1 < items.size(); i++) {
                Column column = columnAt(tokens, names.get(i), table);
                int at = items.get(i);
                if (column != null && !tokens.get(at).is("default")) {
                    listed.add(column.name());
                    Token value = tokens.get(at);
                    if (items.get(i + 1) == at + 2 && !value.isName() && COMPARABLE.contains(column.kind())) {
                        Sql equal = Sql.of(column.in("t"), " = ", part(tokens, at, at + 1));
                        given.put(column.name(), equal);
                    }
                }
            }
            Sql condition = conditionOf(table, given, listed, mayFindOldRows);
            if (condition == null) {
                return null;
            }
            conditions.add(condition);
            next = items.get(items.size() - 1);
        } while (tokens.get(next).is(","));
        return assignsKey(tokens, table, next, tokens.size())
                ? null
                : new Touched(table.sql + " t", "t", conditions, !mayFindOldRows);
    }

    /** A new row is found by a unique index or else by its required values; an old one by any index that it may clash in. */
    private static @Nullable Sql conditionOf(
            DbTable table, Map<String, Sql> given, Set<String> listed, boolean mayFindOldRows) {
        List<String> key = table.primaryKey.stream().map(Column::name).toList();
        List<Sql> ways = new ArrayList<>();
        for (List<String> index : Stream.concat(
                        Stream.of(key),
                        table.indexes.stream().filter(DbTable.Index::unique).map(DbTable.Index::parts))
                .distinct()
                .toList()) {
            if (given.keySet().containsAll(index)) {
                ways.add(Sql.join(" and ", index.stream().map(given::get).toList()));
            } else if (mayFindOldRows
                    && !(index.equals(key)
                            && table.primaryKey.stream()
                                    .anyMatch(column -> column.identity() && !listed.contains(column.name())))) {
                return null;
            }
        }
        List<Sql> required = table.stored.stream()
                .filter(column -> !column.nullable())
                .flatMap(column -> Stream.ofNullable(given.get(column.name())))
                .toList();
        if (ways.isEmpty() && !mayFindOldRows && !given.isEmpty()) {
            return required.isEmpty() ? Sql.anyOf(List.copyOf(given.values())) : Sql.join(" and ", required);
        }
        return ways.isEmpty() ? null : Sql.anyOf(ways);
    }

    /** Where each item of the list in parentheses begins, and then the place after the list. */
    private static List<Integer> itemsOf(Tokens tokens, int open) {
        List<Integer> starts = new ArrayList<>(List.of(open + 1));
        int close = tokens.closing(open);
        for (int i = open + 1; i <= close; i++) {
            if (i == close
                    || (tokens.get(i).is(",")
                            && tokens.get(i).depth() == tokens.get(open).depth() + 1)) {
                starts.add(i + 1);
            }
        }
        return starts;
    }

    private static boolean assignsKey(Tokens tokens, DbTable table, int from, int to) {
        for (int i = from; i < to; i++) {
            Column column = tokens.get(i + 1).is("=") ? columnAt(tokens, i, table) : null;
            if (tokens.get(i).depth() == 0
                    && (tokens.are(i, ")", "=") || (column != null && table.primaryKey.contains(column)))) {
                return true;
            }
        }
        return false;
    }

    private static @Nullable Column columnAt(Tokens tokens, int index, DbTable table) {
        return tokens.get(index).isName()
                ? table.column(tokens.get(index).span().of(tokens.text())).orElse(null)
                : null;
    }

    private static Sql part(Tokens tokens, int from, int to) {
        return new Sql(
                tokens.text()
                        .substring(tokens.get(from).start(), tokens.get(to - 1).end()),
                tokens.all().subList(from, to).stream()
                        .filter(token -> token.type() == Token.Type.PARAMETER)
                        .<@Nullable Object>map(Token::value)
                        .toList());
    }

    /** The keys of the rows that one of the conditions finds now. */
    List<List<Object>> find(Copy home, DbTable table, Sql condition, ReferenceWrite.Arguments arguments) {
        Db db = home.db;
        String query = "select " + Sql.list(table.primaryKey, column -> db.dialect.select(column, alias)) + " from "
                + from + " where " + condition.text() + home.latest;
        return db.call(connection -> {
            try (PreparedStatement statement = connection.prepareStatement(query)) {
                for (int i = 0; i < condition.values().size(); i++) {
                    Object parameter = Objects.requireNonNull(condition.values().get(i));
                    arguments.bind(statement, i + 1, ((Number) parameter).intValue());
                }
                ResultSet rows = statement.executeQuery();
                List<List<Object>> keys = new ArrayList<>();
                while (rows.next()) {
                    keys.add(Rows.tuple(db, table.primaryKey, rows));
                }
                return keys;
            }
        });
    }
}
