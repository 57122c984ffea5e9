package io.ringroute.internal.jdbc.text.filter;

import io.ringroute.ScopeViolationException;
import io.ringroute.internal.catalog.Dataset;
import io.ringroute.internal.jdbc.catalog.KeyColumn;
import io.ringroute.internal.key.Key;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A statement with the tenant filter in it. The text is the same for every key. */
public final class FilteredSql {

    /** Sets one of the application's parameters. Both numbers count from 1. */
    public interface Arguments {
        void bind(int index, int position) throws SQLException;
    }

    /** A parameter that takes one part of the scope's key. */
    record KeyPart(Dataset table, KeyColumn column, int slot) {

        void bind(PreparedStatement statement, int position, Key key) throws SQLException {
            if (key.parts().size()
                    != Objects.requireNonNull(table.key()).parts().size()) {
                throw new ScopeViolationException("The scope's key " + key + " cannot address " + table.label()
                        + ", whose key is " + table.key() + ". Use a scope with such a key.");
            }
            column.bind(statement, position, key.parts().get(slot));
        }
    }

    private final String text;
    private final List<Object> parameters;
    private final List<String> violations;
    private final boolean changed;

    /**
     * @param parameters for each {@code ?}, a {@link KeyPart} or the Integer index of the application's parameter
     * @param violations the message for each of its {@link Guards}
     */
    FilteredSql(String text, List<Object> parameters, List<String> violations) {
        this.text = text;
        this.parameters = parameters;
        this.violations = List.copyOf(violations);
        changed = parameters.stream().anyMatch(KeyPart.class::isInstance);
    }

    public String text() {
        return text;
    }

    /** False if the statement needs no filter, and so can be sent as it is. Otherwise it must be prepared. */
    public boolean isChanged() {
        return changed;
    }

    /** Sets every parameter of a statement that was prepared from {@link #text}. One of the application's may be set twice. */
    public void bind(PreparedStatement statement, Key key, Arguments arguments) throws SQLException {
        for (int position = 1; position <= parameters.size(); position++) {
            if (parameters.get(position - 1) instanceof KeyPart part) {
                part.bind(statement, position, key);
            } else {
                arguments.bind((Integer) parameters.get(position - 1), position);
            }
        }
    }

    /** Where the application's parameter first stands in {@link #text}, or 0 if there is no such parameter. */
    public int positionOf(int index) {
        return parameters.indexOf(index) + 1;
    }

    /** The refusal that this failure of the statement stands for, or null if it is the database's own. */
    public @Nullable ScopeViolationException explain(SQLException failure, Key key) {
        int guard = Guards.numberIn(failure);
        if (guard < 0 || guard >= violations.size()) {
            return null;
        }
        ScopeViolationException refusal =
                new ScopeViolationException("In the scope of " + key + ", " + violations.get(guard));
        refusal.addSuppressed(failure);
        return refusal;
    }
}
