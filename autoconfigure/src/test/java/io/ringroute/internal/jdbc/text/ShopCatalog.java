package io.ringroute.internal.jdbc.text;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.catalog.KeyColumn;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.Relation.Column;
import io.ringroute.internal.jdbc.catalog.Relation.Kind;
import io.ringroute.internal.jdbc.catalog.Relation.Link;
import io.ringroute.internal.jdbc.catalog.Relation.Path;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.catalog.Syntax;
import io.ringroute.internal.key.KeyDefinition;
import io.ringroute.internal.key.KeyType;
import io.ringroute.internal.placement.Store;
import java.sql.PreparedStatement;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A fixed schema. The columns tenant, name and region hold text, and the others integers. */
final class ShopCatalog implements SqlCatalog {

    private record Key(Column column) implements KeyColumn {
        @Override
        public @Nullable String textOf(@Nullable Object value) {
            boolean fits = column.type().equals("bigint") ? value instanceof Long : value instanceof String;
            return fits ? String.valueOf(value) : null;
        }

        @Override
        public void bind(PreparedStatement statement, int position, String text) {
            throw new UnsupportedOperationException();
        }
    }

    long version;

    private final Syntax syntax;
    private final Map<String, Relation> relations = new HashMap<>();

    ShopCatalog(Engine engine) {
        syntax = Syntax.of(engine);
        Relation orders = table("orders", "id tenant n name", "tenant", "id", List.of());
        table("notes", "id tenant n name", "tenant", "tenant id", List.of());
        table("stock", "region shop n", "region shop", "region shop", List.of());
        table("settings", "tenant number left current", "tenant", "tenant", List.of());
        table("colours", "id name n", "", "id", List.of());
        Link toOrder = new Link(columns("order_id"), "orders", "orders", columns("id"));
        table("items", "id order_id n", "", "id", List.of(new Path(List.of(toOrder), orders)));
        Link toItem = new Link(columns("item_id"), "items", "items", columns("id"));
        table("parts", "id item_id n", "", "id", List.of(new Path(List.of(toItem, toOrder), orders)));
        view("big", "owner id", "select tenant, id from orders where n > 1");
        view("latest", "tenant id", "select tenant, id from orders order by id desc limit 3");
        view("endless", "id", "select id from endless");
    }

    Relation table(String name, String columns, String key, String unique, List<Path> paths) {
        List<Column> keyColumns = key.isEmpty() ? List.of() : columns(key);
        KeyDefinition definition = new KeyDefinition(
                keyColumns.stream()
                        .map(column -> new KeyDefinition.Field(
                                column.name(), column.type().equals("bigint") ? KeyType.INTEGER : KeyType.STRING))
                        .toList(),
                null);
        Relation table = new Relation(
                Kind.TABLE,
                name,
                paths.isEmpty()
                        ? new Dataset(Store.JDBC, name, name, key.isEmpty() ? null : definition, true)
                        : new Dataset(Store.JDBC, name, name, Distribution.CHILD, null, true),
                columns(columns),
                keyColumns.stream().<KeyColumn>map(Key::new).toList(),
                List.of(Set.copyOf(Anchor.namesOf(columns(unique)))),
                paths,
                null);
        relations.put(syntax.tables().ofWritten(name), table);
        return table;
    }

    private void view(String name, String columns, String select) {
        relations.put(
                syntax.tables().ofWritten(name),
                new Relation(Kind.VIEW, name, null, columns(columns), List.of(), List.of(), List.of(), select));
    }

    private List<Column> columns(String names) {
        return Stream.of(names.split(" "))
                .map(name -> new Column(
                        syntax.columns().ofWritten(name),
                        name,
                        Set.of("tenant", "name", "region", "owner").contains(name) ? "varchar(40)" : "bigint",
                        true))
                .toList();
    }

    @Override
    public long version() {
        return version;
    }

    @Override
    public Syntax syntax() {
        return syntax;
    }

    @Override
    public Relation find(List<String> name) {
        String last = syntax.tables().ofWritten(name.get(name.size() - 1));
        return relations.getOrDefault(last, Relation.of(Kind.MISSING, last));
    }

    @Override
    public void schemaChanged() {
        version++;
    }

    @Override
    public Distribution placeOf(Relation table, @Nullable String shard, boolean writes) {
        throw new UnsupportedOperationException();
    }

    @Override
    public void requireCopies(Relation table, Collection<String> shards) {
        throw new UnsupportedOperationException();
    }
}
