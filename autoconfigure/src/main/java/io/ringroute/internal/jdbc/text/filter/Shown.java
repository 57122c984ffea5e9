package io.ringroute.internal.jdbc.text.filter;

import io.ringroute.internal.jdbc.catalog.KeyColumn;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.Relation.Link;
import io.ringroute.internal.jdbc.text.parse.ParsedSql;
import io.ringroute.internal.jdbc.text.parse.Span;
import io.ringroute.internal.jdbc.text.walk.Source;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import net.sf.jsqlparser.expression.Alias;
import net.sf.jsqlparser.schema.Table;
import org.jspecify.annotations.Nullable;

/**
 * A table's rows as a statement names them: directly, or through a view each of whose rows has one owner.
 *
 * @param positions by the name of each of the table's columns that can be seen, its place among the source's columns
 */
record Shown(Source source, Owner owner, Map<String, Integer> positions) implements Owner.Row {

    Table item() {
        return (Table) Objects.requireNonNull(source.item());
    }

    boolean showsOwner() {
        return source.kind() == Source.Kind.TABLE || owner.columns().stream().allMatch(this::shows);
    }

    private boolean shows(Relation.Column column) {
        return positions.containsKey(column.name());
    }

    /**
     * For a view that hides the key but shows an id: each of its rows is then like a child of the table's row with that id.
     * Null if it shows no id, or a part of the key, which a write could change unguarded.
     */
    @Nullable
    Shown byUniqueIndex() {
        Relation table = owner.table();
        for (Set<String> index : table.uniqueIndexes()) {
            List<Relation.Column> id = table.columns().stream()
                    .filter(column -> index.contains(column.name()) && shows(column) && !column.nullable())
                    .toList();
            if (id.size() == index.size() && owner.columns().stream().noneMatch(this::shows)) {
                Source stored = source.table();
                ParsedSql sql = stored.block().sql();
                Span name = sql.nameSpan((Table) Objects.requireNonNull(stored.item()));
                Link link = new Link(id, table.name(), name.of(sql.tokens().text()), id);
                return new Shown(source, owner.ofChild(link), positions);
            }
        }
        return null;
    }

    /** What qualifies the source's columns. */
    static String nameOf(Source source) {
        Table item = (Table) Objects.requireNonNull(source.item());
        List<String> name = source.block().sql().name(item);
        return item.getAlias() == null
                ? name.get(name.size() - 1)
                : ParsedSql.written(item.getAlias().getName());
    }

    /** The source's own column for one of the table's. */
    Relation.Column own(Relation.Column column) {
        Integer position = positions.get(column.name());
        return position == null
                ? column // An invisible column has no place.
                : Objects.requireNonNull(source.relation()).columns().get(position);
    }

    @Override
    public Object column(Relation.Column column) {
        Alias alias = item().getAlias();
        List<Alias.AliasColumn> renamed = alias == null ? null : alias.getAliasColumns();
        int position = positions.getOrDefault(column.name(), Integer.MAX_VALUE);
        return nameOf(source) + "."
                + (renamed != null && position < renamed.size()
                        ? ParsedSql.written(renamed.get(position).name)
                        : own(column).sql());
    }

    @Override
    public Object key(KeyColumn key) {
        String name = nameOf(source);
        Object plain = new Owner.Stored(name).column(key.column());
        Object shown = column(key.column());
        if (shown.equals(plain)) {
            return key.comparedAs(name);
        } else if (key.comparedAs(name).equals(plain)) {
            return shown;
        }
        throw new Refusal(
                "it renames the key column of " + owner.table() + ", which is read through an expression",
                "Keep the column's name");
    }
}
