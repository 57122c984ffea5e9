package io.ringroute.internal.jdbc.text.filter;

import static io.ringroute.internal.jdbc.text.filter.Rewrite.sql;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.Relation.Column;
import io.ringroute.internal.jdbc.text.filter.FilteredSql.KeyPart;
import io.ringroute.internal.jdbc.text.filter.FilteredSql.NewKey;
import io.ringroute.internal.jdbc.text.parse.ParsedSql;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.walk.Block;
import io.ringroute.internal.jdbc.text.walk.Source;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import net.sf.jsqlparser.expression.operators.relational.ParenthesedExpressionList;
import net.sf.jsqlparser.statement.insert.Insert;
import net.sf.jsqlparser.statement.merge.Merge;
import net.sf.jsqlparser.statement.merge.MergeInsert;
import net.sf.jsqlparser.statement.merge.MergeOperation;
import net.sf.jsqlparser.statement.merge.MergeUpdate;
import net.sf.jsqlparser.statement.update.Update;
import net.sf.jsqlparser.statement.update.UpdateSet;
import org.jspecify.annotations.Nullable;

/**
 * Adds the {@link Guards} of one INSERT, UPDATE or MERGE: each row that it stores must be the scope's, and so must any row
 * that a new one conflicts with. A guard is wrapped around the value of one of the columns that say whose the row is.
 */
record WriteGuards(Block block, TableFilters filters, Rewrite rewrite, Guards guards) {

    /** A guard computes a value a second time, when these would give another. A value made by one is taken to be new. */
    private static final Set<String> GENERATORS = Set.of("""
            default gen_random_uuid next nextval rand random random_uuid sys_guid uuid uuid_generate_v1 uuid_generate_v4 \
            uuid_short uuidv4 uuidv7""".split(" "));

    void add() {
        for (Source source : block.sources()) {
            if (source.isWritten() && filters.needsFilter(source)) {
                add(filters.target(source));
            }
        }
    }

    private void add(Shown target) {
        if (block.node() instanceof Update update) {
            assignments(target, update.getUpdateSets());
        } else if (block.node() instanceof Insert insert) {
            insert(target, insert);
        } else if (block.node() instanceof Merge merge) {
            int values = tokens().indexAt(block.span().start());
            for (MergeOperation operation : merge.getOperations()) {
                if (operation instanceof MergeUpdate update) {
                    assignments(target, update.getUpdateSets());
                } else if (operation instanceof MergeInsert insert) {
                    values = tokens().find(tokens().find(values, Set.of("insert")), Set.of("values"));
                    List<Span> row = tokens().get(values + 1).is("(") ? rows().itemsIn(values + 1) : List.of();
                    inPlace(target, columnsOf(target, insert.getColumns()), row, List.of());
                }
            }
        }
    }

    private void insert(Shown target, Insert insert) {
        Conflicts conflicts = new Conflicts(block, insert, target, rewrite, guards);
        List<Set<String>> indexes = conflicts.guardUpdate();
        if (insert.getConflictAction() != null) {
            assignments(target, insert.getConflictAction().getUpdateSets());
        }
        assignments(target, insert.getDuplicateUpdateSets());
        List<String> columns = columnsOf(target, insert.getColumns());
        if (insert.getSelect() == null) {
            List<UpdateSet> sets = Objects.requireNonNullElse(insert.getSetUpdateSets(), List.of());
            inPlace(
                    target,
                    columnsOf(target, sets.stream().map(set -> set.getColumn(0)).toList()),
                    sets.stream().map(set -> rewrite.whole(set.getValue(0))).toList(),
                    indexes);
        } else if (!selects()) {
            for (Block.NewRow row : block.newRows()) {
                int first = tokens().indexAt(Objects.requireNonNull(row.span()).start());
                inPlace(target, columns, rows().itemsIn(tokens().find(first, Set.of("("))), indexes);
            }
        } else {
            List<List<Span>> branches = rows().itemsOf(insert.getSelect());
            if (branches != null) {
                branches.forEach(items -> inPlace(target, columns, items, indexes));
                return;
            }
            List<Object> values = new ArrayList<>(NewRows.columnNames(columns.size()));
            newRow(target, columns, List.copyOf(values), indexes, values::set);
            rows().wrap(insert.getSelect(), values);
        }
    }

    private boolean selects() {
        return block.node() instanceof Insert && block.sources().size() > 1;
    }

    private void inPlace(Shown target, List<String> columns, List<Span> items, List<Set<String>> indexes) {
        newRow(target, columns, items, indexes, (place, value) -> rewrite.replace(items.get(place), " ", value, " "));
    }

    /**
     * @param indexes the unique indexes on which no neighbour's row may have the same values
     * @param change takes the place of an item and the SQL to put there
     */
    private void newRow(
            Shown target,
            List<String> columns,
            List<?> items,
            List<Set<String>> indexes,
            BiConsumer<Integer, Object> change) {
        Owner owner = target.owner();
        Map<String, Object> values = new HashMap<>();
        Set<String> generated = new HashSet<>();
        for (int i = 0; i < Math.min(columns.size(), items.size()); i++) {
            if (!isGenerated(items.get(i))) {
                values.put(columns.get(i), sql("(", items.get(i), ")"));
            } else if (!isDefault(items.get(i))) {
                generated.add(columns.get(i));
            }
        }
        if (!owner.followsFrom(values.keySet())
                || owner.columns().stream().anyMatch(column -> generated.contains(column.name()))) {
            throw new Refusal(
                    "it leaves the " + (owner.isChild() ? "parent" : "key") + " of a new row in " + owner.table()
                            + " to the database",
                    "Give the value in the statement");
        }
        List<Column> given = owner.columns().stream()
                .filter(column -> values.containsKey(column.name()))
                .toList();
        List<Object> requirements = new ArrayList<>();
        Owner.Row row = column -> values.getOrDefault(column.name(), guards.nothing(column));
        if (owner.isChild() || !checkBeforehand(owner, columns, items)) {
            requirements.add(requireOwn(target, row));
        }
        for (ForeignKey key : filters.foreignKeysOf(owner)) {
            if (key.link().columns().stream().allMatch(column -> values.containsKey(column.name()))) {
                requirements.add(key.require(owner, row, selects() || block.node() instanceof Merge, guards));
            }
        }
        for (Set<String> index : indexes) {
            Object free = index.stream().anyMatch(generated::contains)
                    ? null
                    : Conflicts.noNeighbour(target, index, values, selects());
            if (free != null) {
                requirements.add(guards.require(free, Conflicts.violation(owner)));
            }
        }
        if (!requirements.isEmpty()) {
            int place = columns.indexOf(given.get(0).name());
            change.accept(place, guards.value(requirements, items.get(place), given.get(0)));
        }
    }

    private void assignments(Shown target, @Nullable List<UpdateSet> sets) {
        Owner owner = target.owner();
        assignments(target, sets, owner.columns(), row -> requireOwn(target, row));
        for (ForeignKey key : filters.foreignKeysOf(owner)) {
            assignments(target, sets, key.link().columns(), row -> key.require(owner, row, true, guards));
        }
    }

    /** Guards the last assignment to any of the columns, if there is one. */
    private void assignments(
            Shown target,
            @Nullable List<UpdateSet> sets,
            List<Column> columns,
            Function<Owner.Row, Object> requirement) {
        Map<Column, Span> assigned = new LinkedHashMap<>();
        for (UpdateSet set : Objects.requireNonNullElse(sets, List.<UpdateSet>of())) {
            for (int i = 0; i < set.getColumns().size(); i++) {
                Column column = among(columns, target, set.getColumn(i));
                if (column == null) {
                    continue;
                }
                Span value = set.getValues().size() == set.getColumns().size()
                                && (set.getColumns() instanceof ParenthesedExpressionList
                                        ? set.getValues() instanceof ParenthesedExpressionList
                                        : !assigned.containsKey(column))
                        ? rewrite.whole(set.getValue(i))
                        : null;
                if (value == null || isGenerated(value)) {
                    throw new Refusal(
                            "the value that it gives '" + column.name() + "' in "
                                    + target.owner().table() + " cannot be checked",
                            "Assign the column once, by itself, from a parameter or a column");
                }
                assigned.put(column, value);
            }
        }
        if (assigned.isEmpty()) {
            return;
        }
        if (assigned.values().stream().anyMatch(this::readsProposedRow)) {
            requireProposed(target, assigned, columns);
            return;
        }
        Column last = List.copyOf(assigned.keySet()).get(assigned.size() - 1);
        Span value = Objects.requireNonNull(assigned.get(last));
        if (tokens().isMySql()
                && block.sources().stream()
                                .filter(source -> source.item() != null)
                                .count()
                        == 1) {
            // Here a column already has the value that an earlier assignment gave it.
            assigned.keySet().retainAll(Set.of(last));
        }
        Object own = requirement.apply(
                column -> assigned.containsKey(column) ? sql("(", assigned.get(column), ")") : target.column(column));
        rewrite.replace(value, " ", guards.value(List.of(own), value, last), " ");
    }

    /** MySQL's {@code values(column)} means nothing in a guard's subquery. */
    private boolean readsProposedRow(Span value) {
        List<Token> own = tokens().in(value);
        return tokens().isMySql()
                && IntStream.range(1, own.size())
                        .anyMatch(i -> own.get(i).is("(")
                                && Set.of("values", "value")
                                        .contains(own.get(i - 1).word()));
    }

    /** The proposed row has guards of its own, so a whole key or link that is taken from it needs none. */
    private void requireProposed(Shown target, Map<Column, Span> assigned, List<Column> columns) {
        Owner owner = target.owner();
        List<List<Column>> links =
                !columns.equals(owner.columns()) ? List.of(columns) : owner.isChild() ? owner.columnSets() : List.of();
        assigned.forEach((column, value) -> {
            List<Token> own = tokens().in(value);
            boolean same = own.size() == 4
                    && column.name()
                            .equals(tableColumn(
                                    target,
                                    tokens().syntax()
                                            .columns()
                                            .ofWritten(own.get(2).span().of(tokens().text()))));
            if (!same
                    || links.stream()
                            .anyMatch(link ->
                                    link.contains(column) && !assigned.keySet().containsAll(link))) {
                throw new Refusal(
                        "the value that it gives '" + column.name() + "' in " + owner.table() + " cannot be checked",
                        "Give each column of the key or foreign key its own values(...) alone, or leave them out");
            }
        });
    }

    private Object requireOwn(Shown target, Owner.Row row) {
        Owner owner = target.owner();
        return guards.require(
                owner.mayStore(row, filters.insertsParentOf(owner)),
                "a row of " + owner.table()
                        + (owner.isChild()
                                ? " must have a parent that exists and has this key. Insert the parent first, or write"
                                : " cannot be given another key. Write")
                        + " the row in its own scope.");
    }

    /** The one of the columns that a SET names, or null. */
    private @Nullable Column among(List<Column> columns, Shown target, net.sf.jsqlparser.schema.Column named) {
        String qualifier = named.getTable() == null ? null : named.getTable().getName();
        if (qualifier != null && !sameTable(ParsedSql.written(qualifier), Shown.nameOf(target.source()))) {
            return null;
        }
        String name = tableColumn(target, nameOf(named));
        return columns.stream()
                .filter(column -> column.name().equals(name))
                .findFirst()
                .orElse(null);
    }

    private boolean sameTable(String one, String other) {
        return tokens().syntax()
                .tables()
                .ofWritten(one)
                .equals(tokens().syntax().tables().ofWritten(other));
    }

    /** The table's column for each place in a new row. */
    private List<String> columnsOf(Shown target, @Nullable List<net.sf.jsqlparser.schema.Column> listed) {
        Relation relation = Objects.requireNonNull(target.source().relation());
        return (listed == null
                        ? relation.columns().stream().map(Column::name)
                        : listed.stream().map(this::nameOf))
                .map(name -> tableColumn(target, name))
                .toList();
    }

    /** Empty for a column of a view that shows none of the table's. */
    static String tableColumn(Shown target, String name) {
        return target.source().kind() == Source.Kind.TABLE
                ? name
                : target.owner().table().columns().stream()
                        .filter(column -> target.positions().containsKey(column.name())
                                && target.own(column).name().equals(name))
                        .map(Column::name)
                        .collect(Collectors.joining());
    }

    private String nameOf(net.sf.jsqlparser.schema.Column column) {
        return tokens().syntax().columns().ofWritten(ParsedSql.written(column.getColumnName()));
    }

    private boolean isGenerated(Object item) {
        List<Token> own = item instanceof Span span ? tokens().in(span) : List.of();
        for (int i = 0; i < own.size(); i++) {
            boolean called = i + 1 < own.size()
                    && (own.get(i + 1).is("(") || own.get(i + 1).is("value"));
            if (GENERATORS.contains(own.get(i).word()) && (called || own.get(i).is("default"))) {
                return true;
            }
        }
        return false;
    }

    private boolean isDefault(Object item) {
        return item instanceof Span span && tokens().in(span).get(0).is("default");
    }

    /** False unless each part of the key is a lone parameter or literal in VALUES, which needs no guard. */
    private boolean checkBeforehand(Owner owner, List<String> columns, List<?> items) {
        List<NewKey> keys = new ArrayList<>();
        for (KeyPart part : Owner.partsOf(owner.table())) {
            Object item = items.get(columns.indexOf(part.column().column().name()));
            List<Token> own = item instanceof Span span ? tokens().in(span) : List.of();
            Object value = own.size() == 1 ? own.get(0).value() : null;
            if (value == null || selects() || block.node() instanceof Merge) {
                return false;
            }
            keys.add(new NewKey(part, value));
        }
        return guards.newKeys.addAll(keys);
    }

    private NewRows rows() {
        return new NewRows(block.sql(), rewrite);
    }

    private Tokens tokens() {
        return block.sql().tokens();
    }
}
