package io.ringroute.internal.jdbc.text.walk;

import io.ringroute.internal.jdbc.catalog.Relation;
import io.ringroute.internal.jdbc.text.parse.UnreadableException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import net.sf.jsqlparser.statement.select.FromItem;
import org.jspecify.annotations.Nullable;

/** One use of something that has rows: an item of a FROM, a statement's target, a subquery or a new row. */
public final class Source {

    /** What the rows are of. */
    public enum Kind {
        /** Any relation but a view, also a system table or one that the catalog lacks. */
        TABLE,
        VIEW,
        CTE,
        /** A select or VALUES in a FROM, or the select of an insert. */
        DERIVED,
        /** A select in an expression. */
        SUBQUERY,
        /** A table function, which is not read. */
        FUNCTION,
        /** What an insert makes of one row of its VALUES, or of each row of its select. */
        NEW_ROW
    }

    final Kind kind;
    final Block block;
    final @Nullable FromItem item;
    final @Nullable Relation relation;
    final @Nullable Query query;
    final List<Fact> facts = new ArrayList<>();
    /** The columns that USING has merged into another source's. */
    final Set<Integer> merged = new HashSet<>();

    @Nullable
    String alias;
    /** Empty for a column with no name that is certain. Null if even the number of columns is unknown. */
    @Nullable
    List<String> columns;

    boolean optional;
    boolean written;

    Source(Kind kind, Block block, @Nullable FromItem item, @Nullable Relation relation, @Nullable Query query) {
        this.kind = kind;
        this.block = block;
        this.item = item;
        this.relation = relation;
        this.query = query;
        if (relation != null && !relation.columns().isEmpty()) {
            columns = relation.columns().stream().map(Relation.Column::name).toList();
        } else if (query != null) {
            columns = query.columns;
        }
        if (query != null) {
            query.uses.add(this);
        }
    }

    boolean hasUnknownNames() {
        return columns == null || columns.contains("");
    }

    public Kind kind() {
        return kind;
    }

    public Block block() {
        return block;
    }

    /** Its node in the tree of {@link Block#sql}; null for a subquery or a new row. */
    public @Nullable FromItem item() {
        return item;
    }

    /** Of a table, a view or a new row. */
    public @Nullable Relation relation() {
        return relation;
    }

    /** Of a view, a CTE, a derived table or a subquery. */
    public @Nullable Query query() {
        return query;
    }

    /** Where a write to it goes: the table itself, or the one table behind a view. */
    public Source table() {
        if (kind == Kind.TABLE) {
            return this;
        } else if (query == null
                || query.branches.size() != 1
                || query.branches.get(0).sources.size() != 1) {
            throw new UnreadableException("it writes to something other than a table or a view of one table");
        }
        return query.branches.get(0).sources.get(0).table();
    }

    /** What its rows must meet to have any effect on the statement. */
    public List<Fact> facts() {
        return facts;
    }

    /** Whether an outer join can put nulls in place of its row. */
    public boolean isOptional() {
        return optional;
    }

    /** Whether the statement changes its rows. */
    public boolean isWritten() {
        return written;
    }
}
