package io.ringroute.internal.jdbc.unique;

import io.ringroute.RoutingException;
import io.ringroute.internal.jdbc.Table;
import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.text.parse.Token;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.parse.UnreadableException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.springframework.util.ConcurrentLruCache;
import org.springframework.util.StringUtils;

/** The tables that have global indexes under one version of the catalog, and which of them a text writes. */
final class Layout {

    private static final int CACHED_TEXTS = 1024;
    private static final int LONGEST_CACHED = 8192;
    private static final Set<String> BEFORE_TARGET =
            Set.of("into", "insert", "replace", "update", "ignore", "low_priority", "high_priority", "delayed");

    final long version;

    /** By {@link Relation#name}. A partition leads to its table. */
    final Map<String, UniqueTable> tables;

    private final SqlCatalog catalog;
    private final ConcurrentLruCache<String, List<Write>> writes = new ConcurrentLruCache<>(CACHED_TEXTS, this::read);

    Layout(long version, Map<String, UniqueTable> tables, SqlCatalog catalog) {
        this.version = version;
        this.tables = tables;
        this.catalog = catalog;
    }

    List<GlobalIndex> indexes() {
        return tables.values().stream()
                .flatMap(table -> table.indexes().stream())
                .distinct()
                .toList();
    }

    /** Those that may store new values in a global index. */
    List<Write> writesOf(String sql) {
        return tables.isEmpty() ? List.of() : sql.length() > LONGEST_CACHED ? read(sql) : writes.get(sql);
    }

    private List<Write> read(String sql) {
        List<Write> found = new ArrayList<>();
        try {
            for (Tokens tokens : Tokens.statementsOf(sql, catalog.syntax())) {
                if (Set.of("do", "execute", "prepare").contains(tokens.get(0).word())) {
                    refuseUnseen(sql, "a block or a statement that is given as a string");
                } else if (!Set.of("create", "alter", "grant", "revoke", "explain")
                                .contains(tokens.get(0).word())
                        || tokens.are(1, "analyze")) {
                    addWrites(tokens, found);
                }
            }
        } catch (UnreadableException unreadable) {
            refuseUnseen(sql, "a statement that cannot be read");
        }
        return found;
    }

    private void addWrites(Tokens tokens, List<Write> found) {
        // MariaDB and MySQL may change any table that is named between UPDATE and SET.
        int set = -1;
        for (int i = 1; i < tokens.size(); i++) {
            Token before = tokens.get(i - 1);
            if (before.is("update")
                    && Set.of("for", "key", "do", "then")
                            .contains(tokens.get(i - 2).word())) {
                continue;
            }
            set = before.is("update") ? tokens.find(i - 1, Set.of("set")) : set;
            boolean isTarget = BEFORE_TARGET.contains(before.word())
                    || tokens.are(i - 2, "into", "table")
                    || tokens.are(i - 2, "into", "only")
                    || (i < set && Set.of("only", "join", ",", "(").contains(before.word()));
            if (isTarget
                    && tokens.get(i).isName()
                    && !BEFORE_TARGET.contains(tokens.get(i).word())) {
                Relation relation = catalog.find(tokens.nameAt(i));
                UniqueTable table = tables.get(relation.name());
                Write write = table == null ? null : new Write(table, tokens, i);
                if (write != null && write.matters()) {
                    found.add(write);
                } else if (relation.kind() == Relation.Kind.VIEW) {
                    refuseView(relation, relation);
                }
            }
        }
    }

    private void refuseView(Relation view, Relation part) {
        UniqueTable table = tables.get(part.name());
        if (table != null) {
            throw unseen(table, "the view " + view);
        } else if (part.definition() != null) {
            Tokens tokens = Tokens.of(part.definition(), catalog.syntax());
            for (int i = 1; i < tokens.size(); i++) {
                if (tokens.get(i).isName()
                        && Set.of("from", "join", "(", ",")
                                .contains(tokens.get(i - 1).word())) {
                    Relation named = catalog.find(tokens.nameAt(i));
                    if (!named.equals(part) && !named.equals(view)) {
                        refuseView(view, named);
                    }
                }
            }
        }
    }

    private void refuseUnseen(String sql, String way) {
        for (UniqueTable table : tables.values()) {
            if (IndexReader.writes(sql, bareName(table), table.watched())) {
                throw unseen(table, way);
            }
        }
    }

    void refuseUpdatableRows(String sql) {
        for (UniqueTable table : tables.values()) {
            if (IndexReader.names(sql, "", bareName(table))) {
                throw unseen(table, "an updatable ResultSet");
            }
        }
    }

    private static String bareName(UniqueTable table) {
        return StringUtils.unqualify(Table.unquoted(table.sql()));
    }

    private static RoutingException unseen(UniqueTable table, String way) {
        return new RoutingException("With ringroute.unique=global, "
                + table.dataset().label() + " cannot be written through " + way
                + ", because its unique values would not"
                + " be checked on the other shards. Use a plain insert or update of the table.");
    }
}
