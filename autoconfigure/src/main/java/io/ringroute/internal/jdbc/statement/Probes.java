package io.ringroute.internal.jdbc.statement;

import io.ringroute.RoutingException;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.cutover.RouteLock;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.routing.ShardConnection;
import io.ringroute.internal.jdbc.text.Reading;
import io.ringroute.internal.jdbc.text.StatementKind;
import io.ringroute.internal.jdbc.text.parse.Edits;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.walk.Block;
import io.ringroute.internal.jdbc.text.walk.SyntaxTree;
import io.ringroute.internal.scope.Scope;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Types;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Asks the shards where rows are, for what a statement's text cannot say. */
final class Probes {

    /**
     * The pieces of a select of the rows that a statement matches.
     *
     * @param start up to and including {@code where (condition)}; empty if the statement is of another shape
     * @param hasOneTable whether a column needs no qualifier
     */
    private record Matches(Span whole, List<Object> start, boolean hasOneTable) {}

    private final PlainStatements shared;
    private final ShardConnection connection;
    private final RouteLock lock;

    /** The rows of a batch often have one parent. */
    private @Nullable Map<List<Object>, String> parents;

    Probes(PlainStatements shared, ShardConnection connection, RouteLock lock) {
        this.shared = shared;
        this.connection = connection;
        this.lock = lock;
    }

    /** Whether a shard on which the select, or an insert's select, matches no row adds nothing to the outcome. */
    static boolean canProbe(Reading select) {
        return (select.isTied() || select.isSelectTied())
                && !matchesOf(select).start.isEmpty();
    }

    /** Whether the shard has a row that the select, update, delete or merge matches. */
    boolean matches(Request request, Tables tables, String shard) throws SQLException {
        return ask(request, tables, shard, List.of());
    }

    /** As {@link #matches}, among the rows whose column does not hold this key. */
    boolean matchesOtherKey(Request request, Tables tables, String shard, Relation.Column column, Text.Added key)
            throws SQLException {
        return !matchesOf(tables.reading).hasOneTable
                || ask(request, tables, shard, List.of(" and (", column.sql(), " = ", key, ") is not true"));
    }

    private boolean ask(Request request, Tables tables, String shard, List<Object> condition) throws SQLException {
        Matches matches = matchesOf(tables.reading);
        if (matches.start.isEmpty()) {
            return true;
        }
        List<Object> pieces = new ArrayList<>(matches.start);
        pieces.addAll(condition);
        Text text = new Text(
                tables.asWritten,
                new Edits(tables.reading.sql())
                        .replace(matches.whole, pieces.toArray())
                        .build());
        return connection.findsRow(shard, lock, text.sql(), query -> {
            text.bind(query, request);
            return query;
        });
    }

    private static Matches matchesOf(Reading reading) {
        return reading.derived(Matches.class, Probes::read);
    }

    private static Matches read(Reading reading) {
        SyntaxTree tree = reading.tree();
        Tokens tokens = tree.sql().tokens();
        if (reading.kind() == StatementKind.MERGE) {
            return new Matches(tokens.span(), reading.writesInCte() ? List.of() : joinOfMerge(tokens), false);
        }
        int first = tokens.find(0, Set.of("select", "update", "delete"));
        int insert = tokens.find(0, Set.of("insert", "replace", "merge"));
        int start = insert >= 0 && insert < first ? insert : first;
        Block block = start == first
                ? tree.top().branches().get(0)
                : tree.blocks().stream()
                        .filter(each -> each.view() == null
                                && each.span().start() == tokens.get(first).start())
                        .findFirst()
                        .orElse(null);
        if (block == null
                || reading.writesInCte()
                || first < 0
                || tokens.get(0).is("(")
                || tokens.find(0, Set.of("union", "intersect", "except", "minus")) >= 0) {
            return new Matches(tokens.span(), List.of(), false);
        }
        Span where = block.where();
        int end = where == null ? tokens.indexAt(block.whereOffset()) : tokens.indexAt(where.start()) - 1;
        List<Object> pieces = new ArrayList<>(
                List.of(new Span(tokens.get(0).start(), tokens.get(start).start()), "select 1 from "));
        int from = clause(tokens, first, end, "from");
        if (tokens.get(first).is("update")) {
            int table = first + 1;
            while (tokens.get(table).is("ignore") || tokens.get(table).is("low_priority")) {
                table++;
            }
            pieces.add(between(tokens, table, clause(tokens, first, end, "set")));
            pieces.addAll(from < end ? List.of(", ", between(tokens, from + 1, end)) : List.of());
        } else if (from < end) {
            int using = tokens.get(first).is("delete") ? clause(tokens, from, end, "using") : end;
            // After MySQL's USING the target is listed again.
            if (using == end || !tokens.isMySql()) {
                pieces.add(between(tokens, from + 1, using));
                pieces.add(using < end ? ", " : "");
            }
            pieces.addAll(using < end ? List.of(between(tokens, using + 1, end)) : List.of());
        } else {
            return new Matches(tokens.span(), List.of(), false);
        }
        pieces.addAll(where == null ? List.of(" where 1 = 1") : List.of(" where (", where, ")"));
        return new Matches(
                tokens.span(),
                List.copyOf(pieces),
                block.sources().stream().filter(source -> source.item() != null).count() == 1);
    }

    /** The join of a merge's target and source. Empty if the merge also acts on rows that the join leaves out. */
    private static List<Object> joinOfMerge(Tokens tokens) {
        int merge = tokens.find(0, Set.of("merge"));
        int using = tokens.find(merge, Set.of("using"));
        int actions = tokens.find(using, Set.of("when"));
        // A CASE in the condition has a WHEN too.
        while (actions >= 0 && !tokens.are(actions, "when", "matched")) {
            actions = tokens.find(actions + 1, Set.of("when"));
        }
        if (actions < 0 || IntStream.range(0, tokens.size()).anyMatch(i -> tokens.are(i, "when", "not", "matched"))) {
            return List.of();
        }
        return List.of(
                new Span(tokens.get(0).start(), tokens.get(merge).start()),
                "select 1 from ",
                between(tokens, merge + 2, using),
                " join ",
                between(tokens, using + 1, actions),
                " where 1 = 1");
    }

    /** The index of a clause's keyword, or else the end. IS DISTINCT FROM and a join's USING begin no clause. */
    private static int clause(Tokens tokens, int start, int end, String keyword) {
        int found = tokens.find(start, Set.of(keyword));
        while (found >= 0
                && (tokens.get(found - 1).is("distinct")
                        || (keyword.equals("using")
                                && tokens.get(found + 1).is("(")
                                && !tokens.get(found + 2).is("select")))) {
            found = tokens.find(found + 1, Set.of(keyword));
        }
        return found < 0 ? end : Math.min(found, end);
    }

    private static Span between(Tokens tokens, int first, int end) {
        return tokens.get(first).span().to(tokens.get(end - 1).span());
    }

    /** Which of the shards has the row that the values of a link refer to. The transaction's own is asked first. */
    @Nullable
    String shardOfParent(
            Dataset child,
            Relation.Link link,
            List<@Nullable Object> values,
            List<String> shards,
            @Nullable Scope scope)
            throws SQLException {
        parents = parents == null ? new HashMap<>() : parents;
        List<Object> id = List.of(link, values);
        String known = parents.get(id);
        if (known != null) {
            return known;
        }
        String own = scope != null && scope.shard() != null ? scope.shard() : connection.keyedShard();
        List<String> found = new ArrayList<>();
        if (own != null && hasParent(link, values, own)) {
            found.add(own);
        } else {
            for (String shard : shards) {
                if (!shard.equals(own) && hasParent(link, values, shard)) {
                    found.add(shard);
                }
            }
        }
        if (found.size() > 1) {
            throw new RoutingException("Shards " + found + " each have a row of '" + link.parent()
                    + "' with the id that this " + child.label()
                    + " refers to. Write it in Partitions.run(key, ...), and use ids that are unique everywhere.");
        }
        if (found.isEmpty()) {
            return null;
        }
        parents.put(id, found.get(0));
        return found.get(0);
    }

    private boolean hasParent(Relation.Link link, List<@Nullable Object> values, String shard) throws SQLException {
        String sql = link.parentColumns().stream()
                .map(column -> column.sql() + " = ?")
                .collect(Collectors.joining(" and ", "select 1 from " + link.parentSql() + " where ", ""));
        return connection.findsRow(shard, lock, sql, query -> {
            for (int i = 0; i < values.size(); i++) {
                bind(query, i + 1, values.get(i));
            }
            return query;
        });
    }

    /** Binds a value that may be a literal, which is text whatever its column's type. */
    void bind(PreparedStatement query, int position, @Nullable Object value) throws SQLException {
        if (value instanceof String && shared.catalog.syntax().engine() == Engine.POSTGRESQL) {
            query.setObject(position, value, Types.OTHER);
        } else {
            query.setObject(position, value);
        }
    }
}
