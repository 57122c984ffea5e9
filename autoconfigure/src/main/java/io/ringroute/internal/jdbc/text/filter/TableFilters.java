package io.ringroute.internal.jdbc.text.filter;

import static io.ringroute.internal.jdbc.text.filter.Rewrite.join;
import static io.ringroute.internal.jdbc.text.filter.Rewrite.sql;

import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.catalog.Syntax.Folding;
import io.ringroute.internal.jdbc.text.parse.ParsedSql;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.walk.Block;
import io.ringroute.internal.jdbc.text.walk.Query;
import io.ringroute.internal.jdbc.text.walk.Source;
import io.ringroute.internal.jdbc.text.walk.SyntaxTree;
import io.ringroute.internal.jdbc.text.walk.Term;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import net.sf.jsqlparser.expression.Alias;
import net.sf.jsqlparser.schema.Table;
import net.sf.jsqlparser.statement.insert.Insert;
import org.jspecify.annotations.Nullable;

/**
 * Hides other tenants' rows from each table and view that a statement reads or changes. A view that shows its rows' owner is
 * treated as its table is. Any other view is replaced by its definition, which is filtered in turn.
 */
final class TableFilters {

    private final IdentityHashMap<ParsedSql, List<Block>> blocks = new IdentityHashMap<>();
    private final Predicate<String> filteredAlready;
    private final SqlCatalog catalog;

    /** In lower case, the tables that the filter may name in subqueries of its own. */
    private final Set<String> introduced = new HashSet<>();

    private final Set<String> written = new HashSet<>();
    private final Set<String> inserted = new HashSet<>();
    private int joined;

    /** @param filteredAlready tests the alias of a table in the statement's own text */
    TableFilters(SyntaxTree tree, Predicate<String> filteredAlready) {
        this.filteredAlready = filteredAlready;
        catalog = tree.catalog();
        for (Block block : tree.blocks()) {
            blocks.computeIfAbsent(block.sql(), sql -> new ArrayList<>()).add(block);
            block.newRows().forEach(row -> inserted.add(relationOf(row.source()).name()));
            block.sources().stream().filter(source -> source.relation() != null).forEach(this::note);
        }
    }

    private void note(Source source) {
        Relation table = relationOf(source);
        if (source.isWritten()) {
            written.add(table.name());
            if (Owner.isScoped(table)) {
                foreignKeysOf(new Owner(table))
                        .forEach(key -> introduce(key.parent().table(), true));
            }
        }
        introduce(table, source.block().view() != null || source.isWritten());
    }

    private void introduce(Relation table, boolean itself) {
        if (itself) {
            introduced.add(table.name().toLowerCase(Locale.ROOT));
        }
        table.paths().stream()
                .flatMap(path -> path.links().stream())
                .forEach(link -> introduced.add(link.parent().toLowerCase(Locale.ROOT)));
    }

    List<Block> blocksOf(ParsedSql sql) {
        return blocks.getOrDefault(sql, List.of());
    }

    List<ForeignKey> foreignKeysOf(Owner owner) {
        return ForeignKey.of(owner, catalog);
    }

    boolean insertsParentOf(Owner child) {
        return child.ancestors().stream().anyMatch(inserted::contains);
    }

    /** The replacements that filter the statement's own text, or a view's. */
    Rewrite of(ParsedSql sql) {
        Rewrite rewrite = new Rewrite(sql);
        renameCommonTables(sql, rewrite);
        for (Block block : blocksOf(sql)) {
            ConditionPlacement placement = new ConditionPlacement(block, rewrite, () -> "ringroute_row" + joined++);
            for (Source source : block.sources()) {
                if (!needsFilter(source) || (block.node() instanceof Insert && source.isWritten())) {
                    continue;
                }
                Shown shown = source.isWritten() ? target(source) : shown(source);
                if (shown == null || !shown.showsOwner()) {
                    inline(source, placement);
                } else {
                    boolean snapshot = sql.tokens().isMySql()
                            && shown.owner().ancestors().stream().anyMatch(written::contains);
                    placement.add(shown, shown.owner().filter(shown, snapshot));
                }
            }
            placement.finish();
        }
        return rewrite;
    }

    boolean needsFilter(Source source) {
        if (source.kind() == Source.Kind.VIEW) {
            return !scopedIn(definitionOf(source)).isEmpty();
        }
        Alias alias = source.item() == null ? null : source.item().getAlias();
        return source.kind() == Source.Kind.TABLE
                && Owner.isScoped(source.relation())
                && (alias == null || source.block().view() != null || !filteredAlready.test(alias.getName()));
    }

    private List<Source> scopedIn(ParsedSql sql) {
        return blocksOf(sql).stream()
                .flatMap(block -> block.sources().stream())
                .filter(this::needsFilter)
                .toList();
    }

    /** Of a source that the statement changes. */
    Shown target(Source source) {
        Shown shown = shown(source);
        if (shown != null && !shown.showsOwner() && source.block().newRows().isEmpty()) {
            shown = shown.byUniqueIndex();
        }
        if (shown == null || !shown.showsOwner()) {
            throw new Refusal(
                    "it writes through the view " + source.relation() + ", which does not show whose each row is",
                    "Write to the table, or add its key to the view");
        }
        return shown;
    }

    /** Null for a view unless a condition on the columns that it shows gives what a filter inside it would. */
    private @Nullable Shown shown(Source source) {
        Relation relation = relationOf(source);
        Map<String, Integer> positions = new HashMap<>();
        if (source.kind() == Source.Kind.TABLE) {
            relation.columns().forEach(column -> positions.put(column.name(), positions.size()));
            return new Shown(source, new Owner(relation), positions);
        }
        Query query = Objects.requireNonNull(source.query());
        Block select = query.branches().get(0);
        List<Source> scoped = scopedIn(select.sql());
        Source only = scoped.get(0);
        boolean rowByRow = scoped.size() == 1
                && query.branches().size() == 1
                && select.sources().contains(only)
                && !(query.isLimited() || query.isOpaque() || select.comparesRows() || only.isOptional());
        Shown inner = rowByRow ? shown(only) : null;
        if (inner == null) {
            return null;
        }
        List<Term> groups = select.groups();
        inner.positions().forEach((name, position) -> {
            Term column = new Term.ColumnOf(only, position);
            for (int i = Math.min(select.width(), relation.columns().size()) - 1; i >= 0; i--) {
                if (column.equals(select.output(i)) && (groups == null || groups.contains(column))) {
                    positions.put(name, i);
                }
            }
        });
        return new Shown(source, inner.owner(), positions);
    }

    private void inline(Source source, ConditionPlacement placement) {
        Relation view = relationOf(source);
        if (view.kind() == Relation.Kind.MATERIALIZED_VIEW) {
            throw new Refusal(
                    "a row of the materialized view " + view + " may be made of several tenants' rows",
                    "Select from its tables, or make it of one keyed table and show the key");
        }
        ParsedSql definition = definitionOf(source);
        Tokens tokens = definition.tokens();
        List<Object> select = of(definition).render(tokens.span()).stream()
                .map(piece -> piece instanceof Span span ? tokens.withMarksDoubled(span) : piece)
                .toList();
        Alias alias = Objects.requireNonNull(source.item()).getAlias();
        List<String> columns = new ArrayList<>(
                view.columns().stream().map(Relation.Column::sql).toList());
        List<Alias.AliasColumn> renamed =
                alias == null ? List.of() : Objects.requireNonNullElse(alias.getAliasColumns(), List.of());
        for (int i = 0; i < Math.min(renamed.size(), columns.size()); i++) {
            columns.set(i, ParsedSql.written(renamed.get(i).name));
        }
        // MariaDB takes no such list, and its definitions name each column.
        placement.replace(
                source, select, tokens.syntax().engine() == Engine.MARIADB ? "" : sql(" (", join(", ", columns), ")"));
    }

    /** A common table expression would hide a table of its name from the filter's own subqueries, so it gets another. */
    private void renameCommonTables(ParsedSql sql, Rewrite rewrite) {
        Tokens tokens = sql.tokens();
        for (Block block : blocksOf(sql)) {
            for (Source source : block.sources()) {
                if (source.kind() == Source.Kind.CTE && source.item() instanceof Table table) {
                    Span name = sql.nameSpan(table);
                    rename(name, tokens, rewrite, table.getAlias() == null ? " " + name.of(tokens.text()) : "");
                }
            }
        }
        for (int with = 0; with < tokens.size(); with++) {
            if (tokens.get(with).is("with")) {
                int name = with + (tokens.get(with + 1).is("recursive") ? 2 : 1);
                for (int next = afterCommonTable(tokens, name); next > 0; next = afterCommonTable(tokens, name)) {
                    rename(tokens.get(name).span(), tokens, rewrite, "");
                    name = tokens.get(next).is(",") ? next + 1 : -2;
                }
            }
        }
    }

    /** The index after {@code name (columns) as not materialized (query)}, or -1 if no such thing begins here. */
    private static int afterCommonTable(Tokens tokens, int name) {
        int as = tokens.get(name + 1).is("(") ? tokens.closing(name + 1) + 1 : name + 1;
        int open = as + 1;
        while (tokens.get(open).is("not") || tokens.get(open).is("materialized")) {
            open++;
        }
        return tokens.get(name).isName()
                        && tokens.get(as).is("as")
                        && tokens.get(open).is("(")
                ? tokens.closing(open) + 1
                : -1;
    }

    private void rename(Span span, Tokens tokens, Rewrite rewrite, String alias) {
        String name = span.of(tokens.text());
        if (introduced.contains(Folding.IGNORED.ofWritten(name))) {
            int quote = "\"`[".indexOf(name.charAt(0)) < 0 ? 0 : 1;
            String prefix = tokens.syntax().tables().ofWritten("ringroute_");
            rewrite.replace(span, name.substring(0, quote) + prefix + name.substring(quote) + alias);
        }
    }

    private static ParsedSql definitionOf(Source view) {
        return Objects.requireNonNull(view.query()).branches().get(0).sql();
    }

    private static Relation relationOf(Source source) {
        return Objects.requireNonNull(source.relation());
    }
}
