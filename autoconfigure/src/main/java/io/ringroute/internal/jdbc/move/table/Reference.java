package io.ringroute.internal.jdbc.move.table;

import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Rows of one table that refer to rows of another, by a foreign key or by a mapping alone.
 *
 * @param enforced whether the database checks it
 * @param deferrable whether that check can be put off
 */
public record Reference(
        DbTable from, List<Column> columns, DbTable to, List<Column> toColumns, boolean enforced, boolean deferrable) {

    public String matches(String fromAlias, String toAlias) {
        return IntStream.range(0, columns.size())
                .mapToObj(i ->
                        columns.get(i).in(fromAlias) + " = " + toColumns.get(i).in(toAlias))
                .collect(Collectors.joining(" and "));
    }

    /** The same join, seen from the other table. */
    Reference reversed() {
        return new Reference(to, toColumns, from, columns, false, false);
    }

    boolean joinsLike(Reference other) {
        return from.equals(other.from) && to.equals(other.to) && pairs().equals(other.pairs());
    }

    private Set<List<Column>> pairs() {
        return IntStream.range(0, columns.size())
                .mapToObj(i -> List.of(columns.get(i), toColumns.get(i)))
                .collect(Collectors.toSet());
    }

    /** Whether it joins two tables on their whole keys, so that it cannot lead to another key. */
    boolean staysInKey() {
        return !from.keyColumns.isEmpty()
                && from.keyColumns.size() == to.keyColumns.size()
                && IntStream.range(0, from.keyColumns.size())
                        .allMatch(i -> pairs().contains(List.of(from.keyColumns.get(i), to.keyColumns.get(i))));
    }

    /** The columns that can be left empty for a while, which turns the check off. */
    public List<Column> optionalColumns() {
        return columns.stream()
                .filter(column -> column.nullable() && !column.computed() && !from.keyColumns.contains(column))
                .toList();
    }

    @Override
    public String toString() {
        return from + " " + columns + " to " + to;
    }
}
