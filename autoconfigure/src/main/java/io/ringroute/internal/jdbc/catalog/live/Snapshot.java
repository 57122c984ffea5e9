package io.ringroute.internal.jdbc.catalog.live;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.Engine;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.Relation.Kind;
import io.ringroute.internal.jdbc.catalog.Syntax;
import io.ringroute.internal.jdbc.catalog.Syntax.Folding;
import io.ringroute.internal.jdbc.catalog.live.ServerCatalog.Namespace;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The catalog at one time, which resolves names as the server does.
 *
 * @param relations by schema and name in the form that {@link Syntax#tables} gives. Without schemas, the schema is null.
 * @param rows by {@link Relation#name}, how to read each table
 * @param lookingKeyed the {@link Relation#name}s of the undeclared tables that have columns like a key's
 * @param namespaces those of the shards, with {@code own} among them
 * @param listed what {@link ServerCatalog#list} gave
 * @param bodies see {@link ServerCatalog#bodies}
 */
record Snapshot(
        Syntax syntax,
        Map<Table, Relation> relations,
        Map<String, Copies.Rows> rows,
        Set<String> lookingKeyed,
        List<String> searchPath,
        Namespace own,
        Set<Namespace> namespaces,
        Set<Table> listed,
        Map<String, List<String>> bodies) {

    private static final int POSTGRES_NAME_BYTES = 63;

    static Snapshot of(ServerCatalog server, Relations described, Syntax syntax, Set<Namespace> namespaces) {
        Folding names = syntax.tables();
        Map<Table, Relation> relations = new HashMap<>();
        Map<String, Copies.Rows> rows = new HashMap<>();
        Set<String> lookingKeyed = new HashSet<>();
        for (Table table : server.kinds.keySet()) {
            Relation relation = described.of(table);
            String schema = table.schema();
            relations.put(
                    new Table(schema == null ? null : names.ofStored(schema), names.ofStored(table.name()), false),
                    relation);
            if (relation.isUndeclared() && described.hasKeyColumns(table)) {
                lookingKeyed.add(relation.name());
            }
            if (relation.kind() == Kind.TABLE) {
                rows.put(relation.name(), new Copies.Rows(described.onAnyShard(table), server.columnsOf(table)));
            }
        }
        return new Snapshot(
                syntax,
                relations,
                rows,
                lookingKeyed,
                server.searchPath.stream().map(names::ofStored).toList(),
                server.own,
                namespaces,
                server.kinds.keySet(),
                server.bodies);
    }

    Relation find(List<String> written) {
        List<String> parts = written.stream().map(this::folded).toList();
        String name = parts.get(parts.size() - 1);
        String whole = String.join(".", parts);
        Relation found = null;
        if (parts.size() == 1) {
            found = searchPath.isEmpty() ? relations.get(new Table(null, name, false)) : null;
            for (int i = 0; i < searchPath.size() && found == null; i++) {
                found = relations.get(new Table(searchPath.get(i), name, false));
            }
            if (found == null && name.equalsIgnoreCase("dual") && syntax.engine() != Engine.POSTGRESQL) {
                return Relation.of(Kind.SYSTEM, name);
            }
        } else {
            String schema = parts.get(parts.size() - 2);
            // On MariaDB and MySQL the database stands in the schema's place.
            boolean isDatabase = own.schema() == null && syntax.engine() != Engine.POSTGRESQL;
            Function<Namespace, @Nullable String> qualifier = isDatabase ? Namespace::catalog : Namespace::schema;
            if (isOfSomeShards(schema, qualifier)
                    || (parts.size() > 2 && shardsWith(parts.get(0), Namespace::catalog) < namespaces.size())) {
                // The name means one shard's table wherever it is sent, so it cannot be routed.
                return Relation.of(Kind.VIEW, whole);
            }
            found = relations.get(
                    new Table(isDatabase && shardsWith(schema, qualifier) > 0 ? null : schema, name, false));
            if (found == null && ServerCatalog.SYSTEM_SCHEMAS.contains(schema.toLowerCase(Locale.ROOT))) {
                return Relation.of(Kind.SYSTEM, whole);
            }
        }
        return found == null ? Relation.of(Kind.MISSING, whole) : found;
    }

    Copies.Rows rowsOf(String table) {
        Copies.Rows found = rows.get(table);
        if (found == null) {
            throw new RoutingException("The table '" + table + "' is no longer on the home shard. Create it there.");
        }
        return found;
    }

    private boolean isOfSomeShards(String name, Function<Namespace, @Nullable String> part) {
        long shards = shardsWith(name, part);
        return shards > 0 && shards < namespaces.size();
    }

    private long shardsWith(String name, Function<Namespace, @Nullable String> part) {
        return namespaces.stream()
                .map(part)
                .filter(each -> each != null && syntax.tables().ofStored(each).equals(name))
                .count();
    }

    private String folded(String written) {
        String name = syntax.tables().ofWritten(written);
        if (syntax.engine() != Engine.POSTGRESQL) {
            return name;
        }
        // PostgreSQL cuts a long name after the last whole character that fits.
        CharBuffer characters = CharBuffer.wrap(name);
        StandardCharsets.UTF_8.newEncoder().encode(characters, ByteBuffer.allocate(POSTGRES_NAME_BYTES), true);
        return name.substring(0, characters.position());
    }
}
