package io.ringroute.internal.jdbc.text.walk;

import io.ringroute.internal.jdbc.catalog.SqlCatalog;
import io.ringroute.internal.jdbc.text.parse.ParsedSql;
import io.ringroute.internal.jdbc.text.parse.Tokens;
import io.ringroute.internal.jdbc.text.parse.UnreadableException;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import net.sf.jsqlparser.expression.Expression;
import net.sf.jsqlparser.schema.Column;
import net.sf.jsqlparser.statement.select.FromItem;
import org.jspecify.annotations.Nullable;

/** A parsed statement in which every table has been found, and every view replaced by its definition. */
public final class SyntaxTree {

    final SqlCatalog catalog;
    final List<Block> blocks = new ArrayList<>();
    final IdentityHashMap<Object, Source> sources = new IdentityHashMap<>();
    final IdentityHashMap<Block, Scope> scopes = new IdentityHashMap<>();
    int views;

    private final ParsedSql sql;
    private final Conditions conditions;
    private final Query top;

    /** @throws UnreadableException unless it is a select or DML, all of whose tables are certain */
    public SyntaxTree(Tokens tokens, SqlCatalog catalog) {
        this.catalog = catalog;
        sql = ParsedSql.of(tokens, catalog);
        Walker walker = new Walker(this, sql, null);
        conditions = walker.conditions;
        top = walker.walk();
    }

    public SqlCatalog catalog() {
        return catalog;
    }

    public ParsedSql sql() {
        return sql;
    }

    /** The statement itself: the branches of a select, or the one block of DML. */
    public Query top() {
        return top;
    }

    /** Every block, also those of views, which have a {@link Block#sql} of their own. */
    public List<Block> blocks() {
        return blocks;
    }

    /** What a table's name, a derived table or a table function stands for. Null for a name that only refers to one. */
    public @Nullable Source source(FromItem item) {
        return sources.get(item);
    }

    /** What an expression in a block's select list or WHERE is: a column, a parameter or a literal; or else null. */
    public @Nullable Term termOf(Expression expression, Block block) {
        return conditions.termOf(expression, Objects.requireNonNull(scopes.get(block)));
    }

    /** The nearest source that has a column of this name, or whose columns are not all known; or null. */
    public @Nullable Source sourceOf(Column column, Block block) {
        return conditions.sourceOf(column, Objects.requireNonNull(scopes.get(block)));
    }
}
