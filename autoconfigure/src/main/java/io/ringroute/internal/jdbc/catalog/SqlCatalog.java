package io.ringroute.internal.jdbc.catalog;

import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.catalog.Distribution;
import io.ringroute.internal.placement.Route;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/**
 * The tables and views of hand-written SQL. Only {@link #version} and {@link #schemaChanged} are sure to touch no
 * database. The other methods use connections of their own, outside the caller's transaction.
 */
public interface SqlCatalog {

    /** Changes whenever an answer of {@link #find} or {@link #syntax} may. Read it before the look-ups that it is to guard. */
    long version();

    Syntax syntax();

    /**
     * Resolves a name as the server does. A name that the server does not have is {@link Relation.Kind#MISSING}.
     *
     * @param name its parts as the statement writes them, each with any quotes: catalog, schema, table
     */
    Relation find(List<String> name);

    /** The {@link Relation#name}s of the reference tables. */
    default Set<String> referenceTables() {
        return Set.of();
    }

    /** Has these tables no longer count as reference tables for their foreign keys alone, because their copies differ. */
    default void keepApart(Collection<String> tables) {}

    /** The texts of the stored functions and procedures that have this name in lower case, as far as the server shows them. */
    default List<String> bodiesOf(String function) {
        return List.of();
    }

    /**
     * The texts of a table's triggers, as far as the server shows them.
     *
     * @param event insert, update or delete
     */
    default List<String> triggersOf(Relation table, String event) {
        return bodiesOf(event + " on " + StringUtils.unqualify(table.name()).toLowerCase(Locale.ROOT));
    }

    /** To be called after DDL, or a statement that may be DDL, has run, and again when its transaction has ended. */
    void schemaChanged();

    /**
     * Where a table that {@linkplain Relation#isUndeclared nothing declares} is, for one execution. Not to be asked under
     * {@code onShard}, nor for DDL.
     *
     * @param shard the shard of the key's scope, or else of the bound transaction unless {@code unkeyed=home}; or null
     * @param writes whether the statement changes this table
     * @return HOME; or LOCAL, which means the copy on the given shard and is never the answer for null
     * @throws io.ringroute.RoutingException if the table is used both ways
     */
    Distribution placeOf(Relation table, @Nullable String shard, boolean writes);

    /** Refuses a route to a keyed table's stored rows that would miss some, because the table was given its key late. */
    default void requireFindable(Dataset keyed, Route route) {}

    /** Whether an undeclared table has columns that are named like another table's key. */
    default boolean looksKeyed(Relation table) {
        return false;
    }

    /** To be called before data begins to move. A table that has had one copy so far stays one table, on the home shard. */
    default void beforeRebalance() {}

    /** Whether there are undeclared tables, and all SQL on them goes home. 0.1.0 would use a scope's own copy. */
    default boolean keepsUndeclaredHome() {
        return false;
    }

    /**
     * For SQL whose tables do not place it, such as DDL or a sequence's next value: whether it comes from a library,
     * names one of that library's own tables or sequences, and those are the home shard's. Walks the stack.
     *
     * @param shard as for {@link #placeOf}
     */
    default boolean followsLibraryHome(String sql, @Nullable String shard) {
        return false;
    }

    /**
     * Refuses unless each of the shards has just the committed rows that the home shard has in this table now. To be
     * asked at each execution that joins a home table to keyed tables. Costs nothing for the home shard itself.
     */
    void requireCopies(Relation table, Collection<String> shards);
}
