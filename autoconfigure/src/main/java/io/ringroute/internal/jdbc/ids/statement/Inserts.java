package io.ringroute.internal.jdbc.ids.statement;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.ids.Counters;
import io.ringroute.internal.jdbc.ids.Counters.Filled;
import io.ringroute.internal.jdbc.ids.NumberedColumn;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds a statement's inserts, and adds each id that they leave to the server. Positions are indexes of tokens. */
final class Inserts {

    private static final Set<String> MODIFIERS = Set.of("low_priority", "delayed", "high_priority", "ignore", "into");
    private static final Set<String> QUERY = Set.of("select", "with", "values", "table", "(");
    private static final Set<String> MAY_GIVE_NULL = Set.of("null", "nullif", "if", "case");

    /** The tokens from {@code start} to just before {@code end}. */
    private record Range(int start, int end) {}

    private final Numbering numbering;
    private final Tokens tokens;
    private int rows;

    Inserts(Numbering numbering, Tokens tokens) {
        this.numbering = numbering;
        this.tokens = tokens;
    }

    void number() {
        for (int i = 0; i < tokens.size(); i++) {
            if (tokens.are(i, "merge", "into")) {
                merge(i);
            } else if (tokens.get(0).is("load") && tokens.are(i, "into", "table")) {
                load(tableAt(i + 2));
            } else if ((tokens.get(i).is("insert") || tokens.get(i).is("replace"))
                    && (tokens.get(i + 1).is("into") || (i == 0 && tokens.isMySql()))) {
                int name = i + 1;
                boolean ignores = false;
                for (; MODIFIERS.contains(tokens.get(name).word()); name++) {
                    ignores |= tokens.get(name).is("ignore");
                }
                int next = after(name);
                next = tokens.get(next).is("as") ? next + 2 : next;
                next = tokens.get(next).is("partition") ? tokens.closing(next + 1) + 1 : next;
                new Insert(tableAt(name), next, null, ignores || tokens.find(i, Set.of("duplicate")) > 0).number();
            }
        }
    }

    private void merge(int start) {
        Relation table = tableAt(start + 2);
        int using = tokens.find(start, Set.of("using"));
        if (using < 0) {
            new Insert(table, after(start + 2), "it would also change the id of a row that is there", true).number();
            return;
        }
        for (int i = using; tokens.get(i).depth() >= tokens.get(start).depth(); i++) {
            if (tokens.are(i, "then", "insert")) {
                String obstacle = mergesOneRow(tokens, start) ? null : "a MERGE may insert any number of rows";
                new Insert(table, i + 2, obstacle, true).number();
            }
        }
    }

    static boolean mergesOneRow(Tokens tokens, int merge) {
        int source = tokens.find(merge, Set.of("using")) + 1;
        if (source == 0) {
            return true;
        } else if (tokens.are(source, "(", "select")) {
            Select select = new Select(tokens, source + 1);
            return select.hasOneRow() && !select.isCombined();
        }
        return tokens.are(source, "(", "values", "(")
                ? tokens.closing(source + 2) + 1 == tokens.closing(source)
                : tokens.get(source).is("dual");
    }

    private void load(Relation table) {
        for (Filled column : filledOf(table)) {
            if (column.automatic()
                    && IntStream.range(0, tokens.size())
                            .noneMatch(i -> tokens.get(i).isName() && nameAt(i).equals(column.name()))) {
                throw Numbering.refusal(
                        column.counter(),
                        "the server reads its rows",
                        "Put the ids in the file, and list their column.");
            }
        }
    }

    private Relation tableAt(int index) {
        List<String> name = tokens.nameAt(index);
        return name.isEmpty() ? Relation.of(Relation.Kind.MISSING, "") : numbering.catalog.find(name);
    }

    private int after(int name) {
        return name + 2 * tokens.nameAt(name).size() - 1;
    }

    private String nameAt(int index) {
        return tokens.syntax().columns().ofWritten(tokens.get(index).span().of(tokens.text()));
    }

    /** An insert into a view goes to the first table in its FROM. */
    private List<Filled> filledOf(Relation relation) {
        if (relation.kind() != Relation.Kind.VIEW || relation.definition() == null) {
            return numbering.counters.of(relation);
        }
        Tokens view = Tokens.of(relation.definition(), tokens.syntax());
        int name = view.find(0, Set.of("from")) + 1;
        while (view.get(name).is("(")) {
            name++;
        }
        return name == 0 || view.nameAt(name).isEmpty()
                ? List.of()
                : filledOf(numbering.catalog.find(view.nameAt(name)));
    }

    /** The parts between the commas. */
    private List<Range> split(int start, int end) {
        List<Range> parts = new ArrayList<>();
        for (int first = start, i = start; start < end && i <= end; i++) {
            if (i == end
                    || (tokens.get(i).is(",")
                            && tokens.get(i).depth() == tokens.get(start).depth())) {
                parts.add(new Range(first, i));
                first = i + 1;
            }
        }
        return parts;
    }

    private Span span(Range range) {
        return tokens.get(range.start()).span().to(tokens.get(range.end() - 1).span());
    }

    /** The one token of a value, within any casts and parentheses, and before any alias; or null. */
    private @Nullable Token soleToken(Range value) {
        int at = value.start();
        while (tokens.get(at).is("(") || tokens.get(at).is("cast")) {
            at++;
        }
        for (int i = at + 1; i < value.end(); i++) {
            if (!tokens.get(i).isName()
                    && !tokens.get(i).is(":")
                    && !tokens.get(i).is(")")) {
                return null;
            }
        }
        return tokens.get(at);
    }

    /** One insert, from its list of columns on. */
    private final class Insert {

        private final Relation table;
        private final List<Filled> filled;
        private final @Nullable String obstacle;
        private final boolean maySkip;
        private final int list;
        private final boolean listed;
        private final List<String> columns = new ArrayList<>();

        /** The first token after the list of columns and any OVERRIDING. */
        private int source;

        private boolean overriding;
        private boolean overridingUser;

        /**
         * @param obstacle why no id can be added, if none can
         * @param maySkip whether a row may be left out, or update another
         */
        Insert(Relation table, int list, @Nullable String obstacle, boolean maySkip) {
            this.table = table;
            this.list = list;
            this.obstacle = obstacle;
            this.maySkip = maySkip;
            filled = filledOf(table);
            listed = tokens.get(list).is("(")
                    && !QUERY.contains(tokens.get(list + 1).word());
            source = listed ? tokens.closing(list) + 1 : list;
            source = tokens.are(source, "key", "(") ? tokens.closing(source + 1) + 1 : source;
            if (tokens.get(source).is("overriding")) {
                overriding = true;
                overridingUser = tokens.get(source + 1).is("user");
                source += 3;
            }
            if (listed) {
                split(list + 1, tokens.closing(list)).forEach(name -> columns.add(nameAt(name.end() - 1)));
            }
        }

        void number() {
            numbering.fillsCopy |= Counters.isOnEachShard(table);
            numbering.fillsOther |= !Counters.isOnEachShard(table);
            if (numbering.counters.isLeftToServer(table)) {
                numbering.keys = Plan.Keys.UNLEASED;
            }
            if (filled.isEmpty()) {
                return;
            } else if (overridingUser) {
                throw Numbering.refusal(
                        filled.get(0).counter(), "it has OVERRIDING USER VALUE", "Leave the column out.");
            }
            boolean fromSelect = false;
            if (tokens.are(source, "default", "values")) {
                List<Filled> missing = listMissing(0);
                numbering.edits.replace(span(new Range(source, source + 2)), "values (");
                append(tokens.get(source + 1).end(), true, missing);
                numbering.edits.insert(tokens.get(source + 1).end(), ")");
            } else if (tokens.get(source).is("values") || tokens.get(source).is("value")) {
                values();
            } else if (tokens.get(source).is("set")) {
                assignments();
            } else {
                fromSelect = query();
            }
            if (!tokens.isMySql() && filled.stream().anyMatch(Filled::automatic)) {
                numbering.keys = Plan.Keys.SERVER;
            } else if (filled.stream().anyMatch(Filled::isIdentity)) {
                numbering.keys = maySkip || fromSelect ? Plan.Keys.UNCERTAIN : Plan.Keys.LISTED;
            }
        }

        private void values() {
            List<Filled> missing = null;
            int at = source;
            do {
                int open = tokens.get(at + 1).is("row") ? at + 2 : at + 1;
                if (!tokens.get(open).is("(")) {
                    throw Numbering.refusal(filled.get(0).counter(), "its rows have no parentheses", "Add them.");
                }
                int close = tokens.closing(open);
                List<Range> cells = split(open + 1, close);
                missing = missing == null ? listMissing(cells.size()) : missing;
                cells(cells, null);
                append(tokens.get(close).start(), cells.isEmpty(), missing);
                rows++;
                at = close + 1;
            } while (tokens.get(at).is(","));
        }

        private void assignments() {
            int end = Select.endOfQuery(tokens, source);
            end = tokens.get(end - 2).is("as") ? end - 2 : end;
            List<Range> cells = new ArrayList<>();
            for (Range assignment : split(source + 1, end)) {
                int equals = after(assignment.start());
                columns.add(nameAt(equals - 1));
                cells.add(new Range(equals + 1, assignment.end()));
            }
            cells(cells, null);
            for (Filled column : missing()) {
                int offset = tokens.get(end - 1).end();
                numbering.edits.insert(offset, ", " + column.column().column() + " = ");
                numbering.edits.insert(offset, valueOf(column, null));
            }
            rows++;
        }

        /** Returns whether the query may have several rows. */
        private boolean query() {
            int first = source;
            while (tokens.get(first).is("(")) {
                first++;
            }
            first = tokens.get(first).is("with") ? tokens.find(first, Set.of("select")) : first;
            Select select = new Select(tokens, first);
            boolean isSelect = tokens.get(first).is("select");
            int start = tokens.get(first + 1).is("distinct") ? first + 2 : first + 1;
            List<Range> items = isSelect ? split(start, select.endOfList()) : List.of();
            boolean counted = isSelect
                    && items.stream()
                            .noneMatch(item -> tokens.get(item.end() - 1).is("*"));
            List<Filled> missing =
                    listMissing(counted ? items.size() : table.columns().size());
            boolean simple = isSelect && first == source && select.takesAnItem();
            if (counted) {
                cells(items, select);
            }
            if (simple) {
                for (Filled column : missing) {
                    int offset = tokens.get(select.endOfList() - 1).end();
                    numbering.edits.insert(offset, ", ");
                    numbering.edits.insert(offset, valueOf(column, select));
                }
            } else if (!missing.isEmpty()) {
                Span query = span(new Range(source, Select.endOfQuery(tokens, source)));
                numbering.edits.insert(query.start(), " select ringroute_rows.*");
                for (Filled column : missing) {
                    numbering.edits.insert(query.start(), ", ");
                    numbering.edits.insert(
                            query.start(),
                            within(
                                    column,
                                    numbering.run(column.counter(), tokens, "from (", query, ") ringroute_rows")));
                }
                numbering.edits.insert(query.start(), " from (").insert(query.end(), ") ringroute_rows");
            }
            return !simple || !select.hasOneRow();
        }

        private List<Filled> missing() {
            return filled.stream()
                    .filter(column -> column.automatic() && !columns.contains(column.name()))
                    .toList();
        }

        /** Adds the columns that are left out to the list, which is made if rows of this width have none. */
        private List<Filled> listMissing(int width) {
            List<Relation.Column> implied = listed && (!columns.isEmpty() || width == 0)
                    ? List.of()
                    : table.columns().subList(0, Math.min(width, table.columns().size()));
            implied.forEach(column -> columns.add(column.name()));
            List<Filled> missing = missing();
            if (!missing.isEmpty()) {
                String names = Stream.concat(
                                implied.stream().map(Relation.Column::sql),
                                missing.stream().map(column -> column.column().column()))
                        .collect(Collectors.joining(", "));
                if (listed) {
                    int close = tokens.closing(list);
                    numbering.edits.insert(tokens.get(close).start(), (close == list + 1 ? "" : ", ") + names);
                } else {
                    numbering.edits.insert(tokens.get(list).start(), " (" + names + ") ");
                }
                missing.forEach(this::allow);
            }
            return missing;
        }

        /** Makes sure that the column can be given a value. */
        private void allow(Filled column) {
            if (obstacle != null) {
                throw Numbering.refusal(
                        column.counter(),
                        obstacle,
                        "Use an INSERT, with ON CONFLICT if need be, or give the ids yourself.");
            } else if (column.column().always() && !overriding) {
                overriding = true;
                numbering.edits.insert(tokens.get(source).start(), " overriding system value ");
            }
        }

        private void append(int offset, boolean empty, List<Filled> missing) {
            for (int i = 0; i < missing.size(); i++) {
                numbering.edits.insert(offset, empty && i == 0 ? "" : ", ");
                numbering.edits.insert(offset, valueOf(missing.get(i), null));
            }
        }

        /** Looks at what a row has for the numbered columns that the insert names. */
        private void cells(List<Range> cells, @Nullable Select select) {
            for (Filled column : filled) {
                int place = columns.indexOf(column.name());
                if (place >= 0 && place < cells.size()) {
                    cell(column, cells.get(place), select);
                }
            }
        }

        private void cell(Filled column, Range cell, @Nullable Select select) {
            NumberedColumn stored = column.column();
            Token token = soleToken(cell);
            Object value = token == null ? null : token.value();
            if (value instanceof String digits && digits.matches("\\d{1,18}")) {
                value = Long.valueOf(digits);
            }
            if (token != null
                    && ((token.is("default") && column.automatic())
                            || (token.is("null") && stored.onNull())
                            || (Long.valueOf(0).equals(value) && stored.onZero()))) {
                if (select != null && (select.isCombined() || select.multipliesRows())) {
                    throw Numbering.refusal(
                            column.counter(), "its select gives null for them", "Leave the column out.");
                }
                allow(column);
                numbering.edits.replace(span(cell), valueOf(column, select));
            } else if (stored.isPlain() && value instanceof Integer parameter) {
                numbering.given.add(new Slot.Given(column, rows, parameter, 0, select == null || select.hasOneRow()));
            } else if (stored.isPlain() && value instanceof Long id) {
                numbering.given.add(new Slot.Given(column, rows, 0, id, true));
            } else if (stored.onNull()
                    && tokens.in(span(cell)).stream().anyMatch(part -> MAY_GIVE_NULL.contains(part.word()))) {
                throw Numbering.refusal(
                        column.counter(),
                        "their expression may give null",
                        "Give a plain parameter, which may be null.");
            }
        }

        private Object[] valueOf(Filled column, @Nullable Select select) {
            if (select != null && !select.hasOneRow()) {
                return within(column, numbering.run(column.counter(), tokens, select.rows()));
            }
            Slot next = new Slot.Next(column.counter(), column, rows, false);
            return within(
                    column,
                    column.column().isPlain() && select == null ? List.of(next) : Numbering.typed(tokens, next));
        }

        /** The column's default, with the number in it. */
        private Object[] within(Filled column, List<Object> number) {
            List<Object> pieces = new ArrayList<>(number);
            pieces.add(0, column.column().before());
            pieces.add(column.column().after());
            return pieces.toArray();
        }
    }
}
