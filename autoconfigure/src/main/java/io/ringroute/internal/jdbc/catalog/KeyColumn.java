package io.ringroute.internal.jdbc.catalog;

import java.sql.PreparedStatement;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** One column of a table's key: turns the column's values into key text, and back. */
public interface KeyColumn {

    Relation.Column column();

    /**
     * The key text of the rows whose column equals the value, which is also the text of a row that is given the value.
     * Null if there is any doubt, and for null: a read may then match any key, and an insert must be refused.
     *
     * @param value a JDBC parameter; or a literal as a String (unescaped), Long, BigInteger, BigDecimal or byte[]
     */
    @Nullable
    String textOf(@Nullable Object value);

    /** Whether the key's text is just the stored value, with no mapping between them. */
    default boolean isPlain() {
        return false;
    }

    /** The SQL that {@link #bind}'s parameter is compared with: the column, or the expression that its mapping reads it by. */
    default String comparedAs(String alias) {
        return alias + "." + column().sql();
    }

    /** Binds a plain {@code ?} to what the column holds for this part of a key, or to null if no row can have that text. */
    void bind(PreparedStatement statement, int position, String text) throws SQLException;
}
