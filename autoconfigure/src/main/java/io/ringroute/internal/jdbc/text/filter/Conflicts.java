package io.ringroute.internal.jdbc.text.filter;

import io.ringroute.internal.jdbc.catalog.Relation.Column;
import io.ringroute.internal.jdbc.text.parse.ParsedSql;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.walk.Block;
import io.ringroute.internal.jdbc.text.walk.Source;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import net.sf.jsqlparser.statement.insert.ConflictActionType;
import net.sf.jsqlparser.statement.insert.Insert;
import net.sf.jsqlparser.statement.insert.InsertConflictAction;
import org.jspecify.annotations.Nullable;

/**
 * Makes an upsert fail if its row conflicts with a neighbour's, which it would otherwise change, delete or silently give way
 * to. An upsert that updates is checked on the row that the server has locked. The others have no such place, so their new
 * rows are looked up first.
 */
record Conflicts(Block block, Insert insert, Shown target, Rewrite rewrite, Guards guards) {

    static String violation(Owner owner) {
        return "a new row of " + owner.table() + " conflicts with another tenant's row on a unique index."
                + " Give the row values of its own, or add the tenant's key to the index.";
    }

    /** Returns the unique indexes that are left for {@link #noNeighbour} to check. */
    List<Set<String>> guardUpdate() {
        Tokens tokens = block.sql().tokens();
        InsertConflictAction action = insert.getConflictAction();
        boolean onDuplicateKey = insert.getDuplicateUpdateSets() != null;
        Owner owner = target.owner();
        List<Set<String>> indexes =
                indexes().stream().filter(index -> !owner.followsFrom(index)).toList();
        if (indexes.isEmpty() || !(action != null || onDuplicateKey || block.replaces() || insert.isModifierIgnore())) {
            return List.of();
        }
        int first = tokens.indexAt(block.span().start());
        if (action != null && action.getConflictActionType() == ConflictActionType.DO_UPDATE) {
            if (action.getWhereExpression() != null) {
                Span given = rewrite.whole(action.getWhereExpression());
                rewrite.replace(given, " case when ", requireOwn(), " then (", given, ") end ");
            } else {
                int returning = tokens.find(first, Set.of("returning"));
                Span before = returning < 0
                        ? block.span()
                        : block.span().to(tokens.get(returning - 1).span());
                rewrite.replace(before, before, " where ", requireOwn(), " ");
            }
            return List.of();
        } else if (onDuplicateKey && tokens.isMySql() && !selectsFromTarget()) {
            Span update = tokens.get(tokens.find(tokens.find(first, Set.of("duplicate")), Set.of("update")))
                    .span();
            Column column = owner.columns().get(0);
            Object same = guards.value(List.of(requireOwn()), target.column(column), column);
            rewrite.replace(update, update, " ", target.column(column), " = ", same, ", ");
            return List.of();
        }
        return indexes;
    }

    private Object requireOwn() {
        return guards.require(target.owner().isOwn(target), violation(target.owner()));
    }

    /** The target's name may then be ambiguous. */
    private boolean selectsFromTarget() {
        return block.sources().stream()
                .filter(source -> source.kind() == Source.Kind.DERIVED && source.query() != null)
                .flatMap(source -> source.query().branches().stream())
                .flatMap(branch -> branch.sources().stream())
                .anyMatch(source -> target.owner().table().equals(source.relation()));
    }

    /** The columns that the statement names as its conflict, or else those of each unique index. */
    private List<Set<String>> indexes() {
        Tokens tokens = block.sql().tokens();
        int first = tokens.indexAt(block.span().start());
        int list = tokens.find(first, Set.of(tokens.get(first).is("merge") ? "key" : "conflict")) + 1;
        if (list > 0 && tokens.get(list).is("(")) {
            List<Span> items = new NewRows(block.sql(), rewrite).itemsIn(list);
            return List.of(items.stream()
                    .map(item -> tokens.in(item).size() > 1
                            ? ""
                            : WriteGuards.tableColumn(
                                    target, tokens.syntax().columns().ofWritten(item.of(tokens.text()))))
                    .collect(Collectors.toSet()));
        }
        return target.owner().table().uniqueIndexes();
    }

    /**
     * The condition that no neighbour's row has a new row's values in the index. Null if the server makes those values up,
     * as it does an id.
     *
     * @param correlated whether the values can name columns of a select
     */
    static @Nullable Object noNeighbour(
            Shown target, Set<String> index, Map<String, Object> values, boolean correlated) {
        Owner owner = target.owner();
        List<Column> indexed = owner.table().columns().stream()
                .filter(column -> index.contains(column.name()))
                .toList();
        List<Column> given = indexed.stream()
                .filter(column -> values.containsKey(column.name()))
                .toList();
        if (given.isEmpty() && indexed.size() == index.size()) {
            return null;
        } else if (given.isEmpty() || target.source().kind() != Source.Kind.TABLE) {
            throw new Refusal(
                    "its row could conflict with another tenant's on a unique index of " + owner.table()
                            + ", which cannot be checked through an expression or a view",
                    "Add the key to the index, use an upsert that updates");
        }
        ParsedSql sql = target.source().block().sql();
        Map<Column, Object> compared = new LinkedHashMap<>();
        given.forEach(column -> compared.put(column, values.get(column.name())));
        return owner.noNeighbourHas(sql.nameSpan(target.item()).of(sql.tokens().text()), compared, correlated);
    }
}
